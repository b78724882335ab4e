{% from "_cluster.j2" import base %}
{% from "_job.j2" import job %}
{% if (inputs.name or "").startswith("auto-") %}{{ fail("`auto-` marks what retention deletes. Choose another name.") }}{% endif %}
{% set after %}
name={{ inputs.name | shell_quote if inputs.name else "auto-$(date -u +%Y%m%d-%H%M%S)" }}
[ ! -e "$name" ] || { echo "There is already a snapshot $name. Choose another name."; exit 1; }
mv .partial "$name"; sync
ls -d auto-* 2> /dev/null | sort -r | tail -n +{{ params.keepSnapshots + 1 }} | xargs rm -f
echo "Made the snapshot $name. There are now:" *
{% endset %}
{{ job("rm -f .partial*", ["--endpoints=http://" ~ base ~ ":2379", "snapshot", "save", ".partial"], after) }}
