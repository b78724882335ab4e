apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db-2
---
apiVersion: v1
kind: Secret
metadata:
  name: db-user-app
