{{ kudo.backup_functions() }}
printenv PG_SERVICE > "$PGSERVICEFILE"
export PGSERVICE=member PGDATABASE=postgres

# Files go by a database's number, so that its name never passes through the shell.
dump() {
  mkdir "$1"
  cd "$1"
  pg_dumpall --roles-only --file=roles.sql
  databases=$(sql -c "
    SELECT oid FROM pg_database WHERE datallowconn AND datname !~ '^(template1|kudo (new|old) [0-9]+)$'")
  for number in $databases; do
    sql -c "SELECT datname FROM pg_database WHERE oid = $number" > "$number.name"
    PGDATABASE=$(cat "$number.name") pg_dump --format=custom --file="$number.dump"
    PGDATABASE=$(cat "$number.name") PGOPTIONS="$PGOPTIONS -c search_path=pg_catalog" sql > "$number.sql" <<'END'
{% include "sql/undumped.sql" %}
END
  done
  sha256sum -- * > .sums
}

cd /backups
lock_backups

# After startAfresh, backups of the new and empty server must not push out those of the old one.
system=$(sql -c "SELECT system_identifier FROM pg_control_system()")
if [ -s .system ] && [ "$(cat .system)" != "$system" ]; then
  for name in $(list_backups | grep '^auto-'); do mv "$name" "earlier-$name"; done
fi
[ "$(cat .system 2> /dev/null)" = "$system" ] || echo "$system" > .system

save_backup "$NAME" "$KEEP" dump
