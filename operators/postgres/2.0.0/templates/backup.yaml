{% from "_job.j2" import backups, job %}
{% if (inputs.name or "").startswith("auto-") %}{{ fail("`auto-` marks what retention deletes. Choose another name.") }}{% endif %}
{% set source = outputs.ranks | dictsort(by="value") | last | first %}
{{ job(
  "backup.sh",
  {"NAME": cluster.new_backup(), "KEEP": params.keepBackups, "PGHOST": cluster.pod(source) ~ "." ~ cluster.service.members},
  {"backups": backups},
  password={"name": name ~ "-roles", "key": "replication"},
) }}
