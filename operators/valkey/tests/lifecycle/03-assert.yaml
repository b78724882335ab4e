# The data outlives the Instance.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-cache-primary-0
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: cache-snapshots
