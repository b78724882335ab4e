apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db-2
status:
  readyReplicas: 1
---
# Once it has joined, a member cannot start again with an empty volume.
apiVersion: v1
kind: ConfigMap
metadata:
  name: db-0
data:
  ETCD_INITIAL_CLUSTER_STATE: existing
