# Starts the server, with the arguments as its options.
source /scripts/lib.sh
FAILURE_LOG=/dev/termination-log
trap exit TERM

# It waits instead of crashing, so that it starts as soon as an install or a restore brings data.
has_data || echo "The data volume is empty. Waiting for data."
until has_data; do sleep 1; done
lock_data

claim_for_series $LIVE
if needs_upgrade $LIVE; then
  start_scratch $LIVE
  stop_scratch
fi

# `dbctl accounts` keeps this copy current. The mounted Secret can be a minute behind.
[ -e /tmp/accounts.sql ] || cp /config/accounts.sql /tmp/accounts.sql
{ admin_account /tmp/admin.cnf $SOCKET; cat /tmp/accounts.sql; } > /tmp/init.sql
[ ! -d /tls ] || sha256sum /tls/tls.crt > /tmp/certificate.sum
ln -sf $SOCKET /tmp/mariadb.sock # Where version 1 had it.

exec mariadbd --no-defaults "$@" --datadir=$LIVE --socket=$SOCKET --pid-file=/tmp/mariadb.pid \
  --init-file=/tmp/init.sql --skip-name-resolve
