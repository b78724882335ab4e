# The container's first process. A member starts as a standby or stays as it was: only a plan
# promotes one. A server that is stopped cleanly starts again, so a restart needs no new pod.
. /scripts/common.sh

clone() {
  sql -d "$(upstream) replication=true" -c "DROP_REPLICATION_SLOT member_$MEMBER" 2> /dev/null || :
  pg_basebackup -d "$(upstream)" -D /data/new --checkpoint=fast --create-slot --slot="member_$MEMBER"
}

# Data takes its name only when it is whole.
provide_data() {
  rm -rf /data/new /data/discarded
  if ! is_primary; then
    until clone; do rm -rf /data/new; sleep 2; done
  elif $MAY_INITIALISE; then
    initialise -D /data/new
  else
    fail "The primary's volume is empty. Bring the volume back, or reinstall with startAfresh and restore a backup."
  fi
  rm -f /data/stale /data/discard
  mv /data/new "$PGDATA"
}

# After a change of user id, the group may use the files, but the folder must be the user's own.
adopt_data() {
  [ ! -d "$PGDATA" ] || [ -O "$PGDATA" ] || mv "$PGDATA" /data/adopted
  [ -d /data/adopted ] || return 0
  mkdir -p "$PGDATA"
  find /data/adopted -mindepth 1 -maxdepth 1 -exec mv -t "$PGDATA" {} +
  rmdir /data/adopted
}

serve() {
  adopt_data
  if [ -f /data/discard ] && [ -d "$PGDATA" ] && ! is_primary; then mv "$PGDATA" /data/discarded; fi
  [ -d "$PGDATA" ] || provide_data
  chmod 700 "$PGDATA"
  found=$(LC_ALL=C pg_controldata | sed -n 's/^Database system identifier: *//p')
  [ "$found" = "${SYSTEM:-$found}" ] ||
    fail "The volume holds another cluster's data ($found, not $SYSTEM). Bring the right one back or, for a replica, run the plan rebuild."
  if ! is_primary; then
    touch "$PGDATA/standby.signal"
    rm -rf "$PGDATA"/pg_replslot/member_*
  fi
  keep_limits
  cat /tls/tls.crt > /tmp/loaded.crt
  exec postgres --config-file=/tmp/postgresql.conf
}

# Process ids say nothing across containers, so this lock stands in for the server's own.
exec 9< /data
flock 9
rm -f "$PGDATA/postmaster.pid" /tmp/.s.PGSQL.*

point_at "$PRIMARY"
sh /scripts/configure.sh "$POSTGRESQL_CONF" "$PG_HBA" "$PG_SERVICE"
trap '[ ! -f "$PGDATA/postmaster.pid" ] || pg_ctl stop --mode=fast --timeout=300; exit' TERM INT
while :; do
  serve &
  wait $!
done
