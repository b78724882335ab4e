# The servers mount this, so a change to it restarts them.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ name }}
data:
  valkey.conf: |
    dir /data
    appendonly yes
    repl-diskless-sync-delay 1
    maxmemory {{ (params.memory | from_quantity) // 2 }}
    maxmemory-policy {{ params.evictionPolicy }}
{% for script in ["serve.sh", "start.sh", "problem.sh", "followers.sh", "position.sh", "copy.sh"] %}
  {% set text %}{% include "scripts/" ~ script %}{% endset %}
  {{ script }}: {{ text | string }}
{% endfor %}
