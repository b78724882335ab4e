{% import "_common.j2" as common with context %}
{% for server in [common.primary, common.replicas] %}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ server }}
spec:
  clusterIP: None
  selector:
    app: {{ server }}
  ports:
    - name: valkey
      port: 6379
{% endfor %}
