apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
status:
  readyReplicas: 1
---
apiVersion: v1
kind: Secret
metadata:
  name: db
data:
  username: YXBw
