{% from "_common.j2" import job %}
{% if (inputs.name or "").startswith("auto-") %}{{ fail("`auto-` marks what retention deletes. Choose another name.") }}{% endif %}
{% set script %}
name=${NAME:-auto-$(date -u +%Y%m%d-%H%M%S)}
[ ! -e "$name" ] || { echo "There is already a backup $name. Choose another name."; exit 1; }
rm -rf .partial; mkdir .partial; cd .partial
mariadb-dump $ROOT --single-transaction --routines --events --hex-blob "$DATABASE" > dump.sql
sha256sum dump.sql > sum
sync *; cd ..; mv .partial "$name"; sync .
ls -d auto-* 2> /dev/null | head -n -{{ params.keepBackups }} | xargs rm -rf
echo "Made the backup $name. There are now:" *
{% endset %}
{{ job(script, inputs.name or "") }}
