# Files go by a database's number, so that its name never passes through the shell.
{% from "_job.j2" import job %}
{% if (inputs.name or "").startswith("auto-") %}{{ fail("`auto-` marks what retention deletes. Choose another name.") }}{% endif %}
{% set script %}
name=${NAME:-auto-$(date -u +%Y%m%d-%H%M%S)}
[ ! -e "$name" ] || { echo "There is already a backup $name. Choose another name."; exit 1; }
rm -rf .partial; mkdir .partial; cd .partial
psql -XAtc "SELECT rolname FROM pg_roles WHERE oid >= 16384" --csv > roles
databases=$(psql -XAtc "SELECT oid FROM pg_database WHERE NOT datistemplate AND datname !~ '^kudo (new|old) '")
for oid in $databases; do
  psql -XAtc "SELECT datname FROM pg_database WHERE oid = $oid" > $oid.name
  PGDATABASE=$(cat $oid.name) pg_dump --format=custom --file=$oid.dump
done
sha256sum * > .sums
sync .sums *; cd ..; mv .partial "$name"; sync .
ls -d auto-* 2> /dev/null | head -n -{{ params.keepBackups }} | xargs rm -rf
echo "Made the backup $name. There are now:" *
{% endset %}
{{ job(script, {"NAME": inputs.name or ""}) }}
