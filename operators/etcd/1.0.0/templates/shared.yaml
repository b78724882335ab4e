{% import "kudo/v1" as kudo %}
{% from "_cluster.j2" import base %}
{% set labels = {"kudo.dev/instance": name, "app": "etcd"} %}
apiVersion: v1
kind: Service
metadata:
  name: {{ base }}
spec:
  selector: {{ labels }}
  ports: [{name: client, port: 2379}]
---
{{ kudo.disruption_budget(base, labels, min_available=params.size - 1) }}
