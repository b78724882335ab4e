# The backup is loaded into a scratch database first. If that fails, the live one is untouched.
{% from "_common.j2" import job %}
{% set script %}
cd "$NAME" 2> /dev/null || { echo "There is no backup $NAME. There are:" *; exit 1; }
sha256sum --check --quiet --strict sum || { echo "The backup $NAME is corrupt."; exit 1; }
trap 'mariadb $ROOT -e "DROP DATABASE IF EXISTS _rehearsal"' EXIT
for database in _rehearsal "$DATABASE"; do
  mariadb $ROOT -e "CREATE OR REPLACE DATABASE \`$database\`"
  mariadb $ROOT "$database" < dump.sql
done
echo "Restored $NAME."
{% endset %}
{{ job(script, inputs.backup) }}
