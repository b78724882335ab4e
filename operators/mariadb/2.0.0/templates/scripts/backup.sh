# Makes the backup $1: a data directory that is ready to start, compressed.
source /scripts/lib.sh
source /scripts/backups.sh
name=$1

fetch() {
  local outcome
  echo copy | ask_agent | mbstream -x -C "$1" && outcome=$(cat "$1/kudo.outcome") || fail "No whole copy arrived."
  rm "$1/kudo.outcome"
  case $outcome in
    "hot $(series)") apply_log "$1" ;;
    "cold $(series)") recover "$1" ;;
    hot\ * | cold\ *) fail "The server has moved to another series. Back up when its update has completed." ;;
    *) fail "$outcome" ;;
  esac
}

# Now and not at the restore, since only this series can.
apply_log() {
  mariadb-backup --prepare --target-dir="$1" &> /tmp/log ||
    fail "The copy could not be made consistent. $(errors_in /tmp/log)"
  echo "$(version)-MariaDB" > "$1/mariadb_upgrade_info" # mariadb-backup leaves this mark behind.
}

# Unlike mariadb-backup, a plain copy checks no page, and damage may be why the server is down.
recover() {
  echo "The server is down, so this is a copy of its volume. Checking it."
  start_scratch "$1"
  check_tables
  stop_scratch
}

# Otherwise retention would replace the good backups of a server that has been emptied.
refuse_if_emptied() {
  local newest
  [ -z "$(find "$1/data" -name '*.frm' -printf '%P\n' | grep -vE '^(mysql|sys|performance_schema)/')" ] || return 0
  touch "$1/empty"
  newest=$(list_backups | grep '^auto-' | tail -n 1 || true)
  [[ $name != auto-* || -z $newest || -e $newest/empty ]] ||
    fail "The server has no tables, and its backup would push out $newest in time. Restore, or give this backup a name."
}

make_backup() {
  mkdir -p "$1/data"
  fetch "$1/data"
  refuse_if_emptied "$1"
  cd "$1"
  echo "$origin" > origin
  du -sm --apparent-size data | cut -f 1 > unpacked-mib
  tar -c -C data . | zstd > data.tar.zst
  rm -rf data
  sha256sum data.tar.zst unpacked-mib > sum
}

# After startAfresh, backups of the new data must never push out those of the data that was lost.
set_earlier_aside() {
  for old in $(list_backups | grep '^auto-'); do
    [ "$(cat "$old/origin" 2> /dev/null || echo "origin ")" = "$origin" ] || mv -v "$old" "earlier-$old"
  done
}

lock_backups
origin=$(echo origin | ask_agent)
[ -n "$origin" ] || fail "The data volume is empty, so there is nothing to back up."
set_earlier_aside
save_backup "$name" "$KEEP" make_backup
