# Succeeds once this member is a standby. The volume says so first, so it never takes a write again
# unless a plan promotes it. This needs no other script, since it also runs in the pods of 1.x.
is_standby=$(psql -XAtc 'SELECT pg_is_in_recovery()')
if [ "$is_standby" = f ]; then
  touch "$PGDATA/standby.signal"
  sync "$PGDATA"
  pg_ctl stop --mode=fast --no-wait
  exit 1
fi
