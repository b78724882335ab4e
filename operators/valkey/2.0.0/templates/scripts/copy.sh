# Gives the waiting primary the data of the replica at $1.
set -e
cd /data
if [ -e appendonlydir/appendonly.aof.manifest ]; then
  echo "The primary has data, so there is nothing to recover." >&2
  exit 1
fi
# A replica that has no primary gives its data to nobody, so it stands alone meanwhile.
trap 'valkey-cli -e -h "$1" replicaof {{ common.primary }} 6379' EXIT
valkey-cli -e -h "$1" replicaof no one
valkey-cli -h "$1" --rdb copy.rdb
valkey-check-rdb copy.rdb
sync copy.rdb
mv copy.rdb appendonly.aof
