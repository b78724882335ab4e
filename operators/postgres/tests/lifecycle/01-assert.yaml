# The data stays, and no other member is touched.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-db-2-0
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db-0
  generation: 1
