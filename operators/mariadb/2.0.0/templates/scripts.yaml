{% macro file(path) %}{% include path %}{% endmacro %}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ db.scripts }}
data:
  lib.sh: {{ file("scripts/lib.sh") | string }}
  backups.sh: {{ kudo.backup_functions() }}
  # In the server's pod
  start.sh: {{ file("scripts/start.sh") | string }}
  agent.sh: {{ file("scripts/agent.sh") | string }}
  dbctl: {{ file("scripts/dbctl") | string }}
  exporter.cnf: |
    [client]
    user = _exporter
    socket = /run/mysqld/mysqld.sock
  # In Jobs
  preflight.sh: {{ file("scripts/preflight.sh") | string }}
  backup.sh: {{ file("scripts/backup.sh") | string }}
  restore.sh: {{ file("scripts/restore.sh") | string }}
  verify.sh: {{ file("scripts/verify.sh") | string }}
  delete.sh: {{ file("scripts/delete.sh") | string }}
