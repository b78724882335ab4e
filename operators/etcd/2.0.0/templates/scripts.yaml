{% macro file(path) %}{% include path %}{% endmacro %}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ cluster.base }}-scripts
data:
  snapshots.sh: {{ kudo.backup_functions() | replace("backup", "snapshot") }}
  {% for path in [
    "scripts/common.sh", "scripts/supervise", "scripts/report", "scripts/preflight", "scripts/members",
    "scripts/connected", "scripts/add", "scripts/join", "scripts/promote", "scripts/disarm",
    "scripts/save-snapshot", "scripts/delete-snapshot", "scripts/open-snapshot",
    "scripts/stage", "scripts/switch", "scripts/conclude",
  ] %}
  {{ path.split("/")[1] }}: {{ file(path) | string }}
  {% endfor %}
