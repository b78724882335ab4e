# Starts the primary once it has data. If it started empty, its replicas would copy that.
# A plan provides appendonly.aof, which the server moves into appendonlydir.
trap exit TERM
until [ -e /data/appendonlydir/appendonly.aof.manifest ] || [ -e /data/appendonly.aof ]; do
  sleep 1
done
exec sh /etc/valkey/serve.sh
