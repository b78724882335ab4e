{% for user in cluster.users %}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ cluster.secret(user) }}
stringData:
  username: {{ user }}
  password: {{ cluster.password(user) }}
  host: {{ cluster.service.rw }}.{{ namespace }}.svc
  port: "5432"
{% endfor %}
