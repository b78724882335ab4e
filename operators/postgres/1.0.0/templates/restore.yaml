# Each database is restored beside the live one. Only when all are whole do they change places,
# in one transaction.
{% from "_job.j2" import job %}
{% set script %}
cd "$BACKUP" 2> /dev/null || { echo "There is no backup $BACKUP. There are:" *; exit 1; }
sha256sum --check --quiet --strict .sums || { echo "The backup $BACKUP is corrupt."; exit 1; }
sql() { psql -XqAt -v ON_ERROR_STOP=1 -d template1 "$@"; }
tidy() {
  echo "SELECT format('DROP DATABASE %I WITH (FORCE)', datname) FROM pg_database WHERE datname ~ '^kudo (new|old) ' \gexec" | sql
}
tidy; trap tidy EXIT
sql <<'SQL'
CREATE TEMP TABLE wanted (name name);
\copy wanted FROM roles CSV
SELECT format('CREATE ROLE %I', name) FROM wanted WHERE name NOT IN (SELECT rolname FROM pg_roles) \gexec
SQL
for dump in *.dump; do
  sql -c "CREATE DATABASE \"kudo new ${dump%.dump}\" TEMPLATE template0"
  pg_restore --exit-on-error --dbname="kudo new ${dump%.dump}" "$dump"
done
# A comment locks the database, which holds off new sessions while the old ones are ended.
for file in *.name; do cat <<SQL
\set name \`cat $file\`
SELECT format('COMMENT ON DATABASE %I IS NULL', datname),
       format('SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE datid = %s', oid),
       format('ALTER DATABASE %I RENAME TO "kudo old ${file%.name}"', datname)
  FROM pg_database WHERE datname = :'name' \gexec
ALTER DATABASE "kudo new ${file%.name}" RENAME TO :"name";
SQL
done | sql --single-transaction -f -
echo "Restored $BACKUP."
{% endset %}
{{ job(script, {"BACKUP": inputs.backup}) }}
