{% set member = cluster.base ~ "-" ~ item %}
{% set labels = dict(cluster.labels, member=item | string) %}
{% set ports = [{"name": "client", "port": 2379}, {"name": "peer-tls", "port": 2382}]
  + ([{"name": "peer", "port": 2380}] if cluster.has_plain_peers else [])
  + ([{"name": "metrics", "port": 2381}] if params.metrics else []) %}
{% set container | from_yaml %}
command: [/scripts/supervise]
args: {{ options.of_member(item) }}
ports: [{% for each in ports %}{name: {{ each.name }}, containerPort: {{ each.port }}}, {% endfor %}]
# A read needs a quorum. It works while the quota is full, so that clients can still delete keys.
readinessProbe: {{ kudo.probe(["etcdctl", "get", "health", "--keys-only"], period=3) }}
resources: {{ params.resources }}
{% endset %}
# An address that outlives the pod, so that no peer waits for a DNS cache.
apiVersion: v1
kind: Service
metadata:
  name: {{ member }}
spec:
  selector: {{ labels }}
  publishNotReadyAddresses: true
  ports: {{ ports }}
---
# One StatefulSet for each member, so that the plans choose which restarts.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ member }}
  annotations: {kudo.dev/replace: "true"}  # Version 1 had another podManagementPolicy.
spec:
  replicas: 1
  podManagementPolicy: Parallel  # Otherwise a pod that is not ready would never be updated.
  serviceName: {{ member }}
  selector: {matchLabels: {{ labels }}}
  template:
    metadata:
      labels: {{ labels }}
      annotations: {kubectl.kubernetes.io/default-container: etcd}
    spec: {{ pod.spec(container, mounts=["data"], apart_from=cluster.labels) }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {{ kudo.claim_spec(params.storage, params.storageClass) }}
