{% from "_job.j2" import backups, job %}
{{ job("delete-backup.sh", {"NAME": inputs.backup}, {"backups": backups}) }}
