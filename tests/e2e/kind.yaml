# Three nodes in three zones, like the built-in cluster.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes:
  - role: control-plane
  - {role: worker, labels: {topology.kubernetes.io/zone: zone1}}
  - {role: worker, labels: {topology.kubernetes.io/zone: zone2}}
  - {role: worker, labels: {topology.kubernetes.io/zone: zone3}}
