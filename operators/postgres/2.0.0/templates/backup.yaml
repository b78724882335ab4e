{% from "_job.j2" import backups, job %}
{% set source = outputs.ranks | dictsort(by="value") | last | first %}
{{ job(
  "backup.sh",
  {"NAME": kudo.backup_name(run_id, inputs.name), "KEEP": params.keepBackups, "PGHOST": cluster.pod(source) ~ "." ~ cluster.service.members},
  {"backups": backups},
  password={"name": name ~ "-roles", "key": "replication"},
) }}
