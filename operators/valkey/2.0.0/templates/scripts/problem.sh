# Prints what is wrong with the primary and its $1 replicas, and nothing if all is well.
if [ ! -e /data/appendonlydir/appendonly.aof.manifest ]; then
  echo "no data"
# This is refused whenever a write would be, and changes nothing.
elif answer=$(timeout 3 valkey-cli setrange kudo:probe 0 "" 2>&1); [ "$answer" != 0 ]; then
  echo "no writes: ${answer:-it does not answer.}"
else
  sh /etc/valkey/followers.sh "$1" > /dev/null || echo "not followed"
fi
