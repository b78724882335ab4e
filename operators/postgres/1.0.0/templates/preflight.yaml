# Before any member is touched: can the new image read this data, and these settings?
{% from "_cluster.j2" import primary %}
{% from "_job.j2" import job %}
{% set major = "" if params.startAfresh and previous is none else outputs.major %}
{% set tagged = params.image.split("@")[0].split(":")[-1].split(".")[0].split("-")[0] %}
{% set refusal = "The data is PostgreSQL " ~ major ~ "'s, which another major version cannot read. "
  ~ "Set the image back. For a major upgrade, restore a backup into a new install with startAfresh." %}
{% if major | int and tagged.isdigit() and tagged != major %}
{{ fail(refusal) }}
{% elif primary > params.replicas %}
{{ fail("Member " ~ primary ~ " is the primary, so it cannot be removed. Run switchover first.") }}
{% endif %}
{% set config %}{% include "postgresql.conf.j2" %}{% endset %}
{% set script %}
new=$(postgres -V | sed 's/^[^0-9]*\([0-9]*\).*/\1/')
[ "$new" = "${MAJOR:-$new}" ] || { echo "$REFUSAL"; exit 1; }
printenv CONFIG > postgresql.conf
postgres -D . -C port > /dev/null
{% endset %}
{{ job(script, {"MAJOR": major, "REFUSAL": refusal, "CONFIG": config}, backups=false) }}
