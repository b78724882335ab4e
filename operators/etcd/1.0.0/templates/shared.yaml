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
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ base }}
spec:
  minAvailable: {{ params.size - 1 }}
  selector: {matchLabels: {{ labels }}}
