# Hands the snapshot to a member over TLS. No pod could mount both volumes: they may be in two zones.
{% set labels = {"kudo.dev/instance": name, "app": "etcd-restore"} %}
{% set readiness = kudo.probe(["etcdctl", "get", "health", "--keys-only"]) %}
apiVersion: v1
kind: Service
metadata:
  name: {{ cluster.base }}-restore
spec:
  selector: {{ labels }}
  ports: [{name: client, port: 2379}]
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ cluster.base }}-restore
  labels: {{ labels }}
spec:
  <<: {{ pod.scratch_server(args.snapshot, "serve", {"readinessProbe": readiness}) }}
  shareProcessNamespace: true  # As process 1, the script would ignore SIGTERM.
