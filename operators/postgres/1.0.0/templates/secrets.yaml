{% from "_cluster.j2" import secrets, service %}
{% for user, secret in secrets.items() %}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ secret }}
stringData:
  username: {{ user }}
  password: {{ params.seed | derive_password(user) }}
  host: {{ service.rw }}.{{ namespace }}.svc
  port: "5432"
{% endfor %}
