apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: cache
status:
  observedGeneration: 2
  planStatus:
    scale:
      status: COMPLETE
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache-replicas
status:
  readyReplicas: 3
---
# The primary was left alone.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache-primary
  generation: 1
