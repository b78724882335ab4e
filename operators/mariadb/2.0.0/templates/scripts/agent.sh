# Runs beside the server, and moves data between its volume and the Jobs, which mount the backups.
source /scripts/lib.sh

clear_leftovers() { rm -rf $NEW /data/dump.sql; }

listen() {
  clear_leftovers
  local family=ip4
  [[ $(hostname -i) == *.* ]] || family=ip6,ipv6only=0
  # 6:18 is TCP_USER_TIMEOUT. A backup blocks commits near its end, so it must not wait long for a stalled Job.
  exec socat -b 65536 "OPENSSL-LISTEN:3307,pf=$family,fork,reuseaddr,$LINK,setsockopt-int=6:18:60000" \
    EXEC:"bash /scripts/agent.sh serve",setsid
}

# Serves one connection. However it ends, what it has started and built goes with it.
serve() {
  read -r request bytes
  exec 7>> /data/agent.lock && flock 7
  clear_leftovers
  WORK=$(mktemp -d)
  trap 'trap "" TERM PIPE; kill 0; clear_leftovers; rm -rf "$WORK" ${SCRATCH:-}' EXIT
  case $request in
    copy) send_copy ;;
    origin) ! has_data || echo "origin $(cat $ORIGIN 2> /dev/null)" ;;
    free-mib) free_mib ;;
    restore-copy) restore_copy "$bytes" 2>&1 ;;
    restore-dump) restore_dump "$bytes" 2>&1 ;;
  esac
}

# The stream ends with the file kudo.outcome, so that the Job can tell a whole copy from part of one.
send_copy() {
  cd "$WORK"
  (stream_data) 2> kudo.outcome || true
  mbstream -c kudo.outcome
}

stream_data() {
  # A copy of a stopped server keeps it stopped, so one that is only restarting gets time to return.
  local patience=$((SECONDS + 15))
  until live mariadb-admin ping &> /dev/null; do
    if ((SECONDS > patience)) && lock_data --nonblock; then
      (cd $LIVE && find . -type f ! -name ibtmp1 -printf '%P\0' | xargs -0 mbstream -c) || fail "The data cannot be read."
      echo "cold $(series)" > kudo.outcome
      return
    fi
    sleep 1
  done
  live mariadb-backup --backup --stream=mbstream --target-dir="$WORK" 2> /tmp/backup.log ||
    fail "mariadb-backup failed. $(errors_in /tmp/backup.log) Its log is /tmp/backup.log in the server's pod."
  echo "hot $(series)" > kudo.outcome
}

# The server goes on until the new directory has proved that it starts.
restore_copy() {
  head -c "$1" | unpack_new
  stop_on_hangup
  start_scratch $NEW
  stop_scratch
  stop_server
  commit
  echo "Restored."
}

# The dump replaces one database in a copy of the data. Writes to the others would be lost with the
# original, so the server stops first.
restore_dump() {
  head -c "$1" > /data/dump.sql
  (($(stat -c %s /data/dump.sql) == $1)) || fail "The dump was cut short."
  stop_on_hangup
  stop_server
  if has_data; then cp -r $LIVE $NEW; else install_new; fi
  start_scratch $NEW
  echo "Loading the dump."
  load_dump /data/dump.sql
  stop_scratch
  commit
  echo "Restored."
}

# The Job hangs up when it is cancelled, evicted or killed.
stop_on_hangup() { { cat > /dev/null; kill 0; } <&0 & }

"$1"
