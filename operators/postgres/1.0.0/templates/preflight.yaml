# Before any member is touched: can the new image read this data, and these settings?
{% from "_cluster.j2" import primary %}
{% from "_job.j2" import job %}
{% if primary > params.replicas %}
{{ fail("Member " ~ primary ~ " is the primary, so it cannot be removed. Run switchover first.") }}
{% endif %}
{% set config %}{% include "postgresql.conf.j2" %}{% endset %}
{% set script %}
new=$(postgres -V | sed 's/^[^0-9]*\([0-9]*\).*/\1/')
if [ "$new" != "${MAJOR:-$new}" ]; then
  echo "The data is PostgreSQL $MAJOR's, which $new cannot read. Set the image back." \
    "For a major upgrade, restore a backup into a new Instance."
  exit 1
fi
printenv CONFIG > postgresql.conf
postgres -D . -C port > /dev/null
{% endset %}
{{ job(script, {"MAJOR": outputs.major, "CONFIG": config}, backups=false) }}
