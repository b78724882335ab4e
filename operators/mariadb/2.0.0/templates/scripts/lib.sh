# What the other scripts share.
set -euo pipefail

LIVE=/data/mariadb  # The server's data directory.
NEW=/data/new       # One that is being built. Nothing depends on it until `commit`.
ORIGIN=/data/origin # An id that is new whenever the server begins with no data. Version 1 had none.
SOCKET=/run/mysqld/mysqld.sock

fail() { echo "$*" | tee -a "${FAILURE_LOG:-/dev/null}" >&2; exit 1; }

# MariaDB's errors can quote rows, and ours end up in the Instance's status. So this prints only a
# client's error code, and a logged error up to its first quote or bracket.
errors_in() {
  grep -aoP -e '^ERROR \d+ \(\w+\)( at line \d+)?|^(\[\d+\] )?[\d: -]{19,}\K(\[ERROR\]|[Ee]rror:) [\w ,./:=-]{0,150}' "$1" |
    head -n 3 | paste -sd ' ' || true
}

# --- The data directory

# Whoever uses the live directory holds this lock, the server included. The arguments are flock's.
lock_data() {
  exec 9>> /data/lock
  flock "$@" 9 && finish_commit
}

# The first rename decides. If we die after it, the lock's next holder does the rest.
commit() {
  date -u +%FT%TZ > $NEW/kudo.since # A restore that is stopped late has no other way to say that it happened.
  sync -f $NEW
  mv -T $NEW /data/next
  sync /data
  finish_commit
}

finish_commit() {
  if [ -d /data/next ]; then
    rm -rf /data/old
    [ ! -d $LIVE ] || mv -T $LIVE /data/old
    mv -T /data/next $LIVE
  fi
  rm -rf /data/old
}

has_data() { [ -d /data/next ] || [ -d $LIVE ]; }

free_mib() { df -Pm /data | awk 'NR == 2 { print $4 }'; }

install_new() {
  rm -rf $NEW
  mariadb-install-db --no-defaults --datadir=$NEW --skip-test-db --skip-name-resolve \
    --auth-root-authentication-method=normal &> /tmp/install.log ||
    fail "mariadb-install-db failed. $(errors_in /tmp/install.log)"
}

unpack_new() { mkdir $NEW; zstd -dc | tar -x -C $NEW; }

# --- Release series, such as 11.8

version() { mariadbd --version 2> /dev/null | grep -oP 'Ver \K[\d.]+'; }

series() { version | cut -d . -f 1,2; }

refuse_downgrade_from() {
  printf '%s\n' "$1" "$(series)" | sort -CV ||
    fail "The data is MariaDB $1's, which $(series) cannot read. Set image to $1 or a later series."
}

# Marks a directory before this series touches it. MariaDB writes its own mark only after an upgrade.
claim_for_series() {
  refuse_downgrade_from "$(grep -shoP '^\d+\.\d+' "$1"/*_upgrade_info "$1/kudo.series" | sort -V | tail -n 1)"
  grep -qsx "$(series)" "$1/kudo.series" || series > "$1/kudo.series"
}

needs_upgrade() { ! grep -qs "^$(series)\." "$1"/*_upgrade_info; }

# --- The scripts' own account

# Prints the SQL that makes it, and writes the login to the file $1, for the socket $2. The password
# is new at each start, so the scripts get in whatever a backup or a user has done to the accounts.
admin_account() {
  local password
  password=Aa1-$(head -c 24 /dev/urandom | base64)
  printf '[client]\nuser=_kudo\npassword=%s\nsocket=%s\n' "$password" "$2" > "$1"
  echo "SET SESSION sql_log_off = 1, slow_query_log = 0, sql_log_bin = 0, sql_mode = '';"
  echo "CREATE USER IF NOT EXISTS _kudo@localhost IDENTIFIED BY '$password';"
  echo "ALTER USER _kudo@localhost IDENTIFIED BY '$password' ACCOUNT UNLOCK PASSWORD EXPIRE NEVER;"
  echo "GRANT ALL ON *.* TO _kudo@localhost WITH GRANT OPTION;"
}

live() { "$1" --defaults-file=/tmp/admin.cnf "${@:2}"; }

# The kubelet starts the server again, and it then waits until we have let go of the lock.
stop_server() {
  echo "Stopping the server."
  until lock_data --wait 1; do live mariadb-admin shutdown &> /dev/null || true; done
}

# --- A scratch server, which no client can reach, and which runs no events

start_scratch() {
  local options
  mapfile -t options <<< "$DATA_OPTIONS"
  claim_for_series "$1"
  SCRATCH=$(mktemp -d)
  admin_account "$SCRATCH/admin.cnf" "$SCRATCH/socket" > "$SCRATCH/init.sql"
  mariadbd --no-defaults "${options[@]}" --datadir="$(realpath "$1")" --socket="$SCRATCH/socket" \
    --pid-file="$SCRATCH/pid" --init-file="$SCRATCH/init.sql" --skip-networking --skip-slave-start \
    --max-allowed-packet=1G --innodb-buffer-pool-load-at-startup=OFF &> "$SCRATCH/server.log" &
  SCRATCH_PID=$!
  until scratch mariadb-admin ping &> /dev/null; do
    kill -0 $SCRATCH_PID 2> /dev/null || fail "A server does not start on this data. $(errors_in "$SCRATCH/server.log")"
    sleep 0.2
  done
  if needs_upgrade "$1"; then
    echo "Upgrading the data to MariaDB $(series)."
    scratch mariadb-upgrade &> "$SCRATCH/log" || fail "mariadb-upgrade failed. $(errors_in "$SCRATCH/log")"
  fi
}

scratch() { "$1" --defaults-file="$SCRATCH/admin.cnf" "${@:2}"; }

stop_scratch() {
  kill $SCRATCH_PID
  wait $SCRATCH_PID || fail "The scratch server did not stop cleanly. $(errors_in "$SCRATCH/server.log")"
  rm -rf "$SCRATCH"
}

# Reads every page. mariadb-check exits with 0 whatever it finds, and heads each finding with its table.
check_tables() {
  local damaged
  scratch mariadb-check --all-databases --silent &> "$SCRATCH/log" ||
    fail "The tables could not be checked. $(errors_in "$SCRATCH/server.log")"
  damaged=$(awk '/^[^ ]+\.[^ ]+$/ { table = $0 } /^[Ee]rror +:/ { print table }' "$SCRATCH/log" | uniq | xargs -d '\n')
  [ -z "$(grep -ai '^error *:' "$SCRATCH/log")" ] || fail "These tables are damaged: $damaged"
}

# A backup of version 1 is a dump of one database. It does not give the collation, so that stays.
load_dump() {
  local create
  # A view may need its definer, and a new directory has no accounts.
  scratch mariadb --binary-mode < /config/accounts.sql &> "$SCRATCH/log" ||
    fail "The accounts could not be set. $(errors_in "$SCRATCH/log")"
  create=$(scratch mariadb -BNr -e "SHOW CREATE DATABASE \`$DATABASE\`" | cut -f 2-)
  scratch mariadb -e "SET sql_log_bin = 0, foreign_key_checks = 0; DROP DATABASE \`$DATABASE\`; $create"
  # Under its own locks, a table could not reach the sequence that its DEFAULT names.
  LC_ALL=C sed 's/^LOCK TABLES `.*` WRITE;$//' "$1" |
    scratch mariadb --max-allowed-packet=1G --binary-mode --init-command='SET sql_log_bin = 0' "$DATABASE" &> "$SCRATCH/log" ||
    fail "The dump does not load. $(errors_in "$SCRATCH/log")"
}

# --- Between a Job and the agent

# Both ends show the same certificate. A peer that has vanished counts as gone within about a minute.
LINK=cert=/agent-tls/tls.crt,key=/agent-tls/tls.key,cafile=/agent-tls/ca.crt,commonname=agent
LINK+=,keepalive,keepidle=20,keepintvl=10,keepcnt=4

# Sends the input, and prints the answer. It stays connected, since the agent stops when we hang up.
ask_agent() {
  socat -b 65536 STDIO,ignoreeof "OPENSSL:$AGENT:3307,$LINK,connect-timeout=3,retry=60,interval=1" 2> /tmp/link.log ||
    fail "The connection to the server's pod failed: $(tail -n 1 /tmp/link.log)"
}

require_whole() {
  require_backup "$1"
  (cd "./$1" && sha256sum --check --status --strict sum) || fail "The backup $1 is corrupt."
}
