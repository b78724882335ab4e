# What the scripts of the members and of the Jobs share.
set -eu
export PGSERVICEFILE=/tmp/pg_service.conf
# A standby refuses a session that `settings` have made serializable.
export PGOPTIONS="${PGOPTIONS:-} -c default_transaction_isolation=read\\ committed -c statement_timeout=0"

fail() { echo "$*" >&2; exit 1; }
sql() { psql -XqAt -v ON_ERROR_STOP=1 -v VERBOSITY=terse "$@"; }

# initdb insists that its user has a name, which an arbitrary user id does not.
initialise() {
  echo "postgres:x:$(id -u):$(id -g)::/tmp:/bin/sh" > /tmp/passwd
  LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD=/tmp/passwd NSS_WRAPPER_GROUP=/etc/group \
    initdb --username=postgres --auth=trust --encoding=UTF8 --locale=C.UTF-8 --data-checksums "$@" > /dev/null
}

# Whom this member takes for the primary, and how to reach that one.
primary() { cat /tmp/primary; }
is_primary() { [ "$(primary)" = "$MEMBER" ]; }
upstream() { printf "service=member host=$HOSTS" "$(primary)"; }
ask_primary() { timeout 5 psql -XqAt -v ON_ERROR_STOP=1 -d "$(upstream) dbname=postgres" "$@"; }

point_at() {
  echo "$1" > /tmp/primary.new
  mv /tmp/primary.new /tmp/primary
  is_primary && : > /tmp/upstream.conf || cat > /tmp/upstream.conf <<END
primary_conninfo = '$(upstream) application_name=member_$MEMBER'
primary_slot_name = 'member_$MEMBER'
END
}

# A standby cannot have less of these limits than it last heard that its primary has.
keep_limits() {
  : > /tmp/limits.conf
  [ -f "$PGDATA/standby.signal" ] || return 0
  limits=$(LC_ALL=C pg_controldata | sed -n 's/_xact/_transaction/; s/^\(max_[a-z_]*\) setting: */\1 /p' |
    while read -r limit least; do
      [ "$(postgres --config-file=/tmp/postgresql.conf -C "$limit")" -ge "$least" ] || echo "$limit = $least"
    done)
  printf %s "$limits" > /tmp/limits.conf
}

reload() { cat /tls/tls.crt > /tmp/loaded.crt; pg_ctl reload --silent; }

# A fast shutdown ends the sessions, and sends the replicas all that was written.
stop_server() {
  server=$(head -n 1 "$PGDATA/postmaster.pid")
  kill -INT "$server"
  tail --pid="$server" --sleep-interval=0.1 -f /dev/null
}
