apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ name }}-scripts
data:
  {% for script in ["common", "start", "configure", "restart", "follow", "problem", "ready", "caught-up", "leave", "rank"] %}
  {% set text %}{% include "member/" ~ script ~ ".sh" %}{% endset %}
  {{ script }}.sh: {{ text | string }}
  {% endfor %}
---
# A member reads this when it starts. The plans tell those that run, so a change restarts none.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ name }}-config
  annotations: {kudo.dev/skip-hash-calculation: "true"}
data:
  POSTGRESQL_CONF: {{ config.postgresql() }}
  PG_HBA: {{ config.hba() }}
  PG_SERVICE: {{ config.service() }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ name }}-roles
stringData:
  replication: {{ cluster.password("kudo_replication") }}
  metrics: {{ cluster.password("kudo_metrics") }}
---
{{ kudo.headless_service(cluster.service.members, cluster.labels, {"postgres": 5432}) }}
