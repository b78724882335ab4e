apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db-2
status:
  readyReplicas: 1
---
apiVersion: v1
kind: Secret
metadata:
  name: db-user-app
---
apiVersion: v1
kind: Service
metadata:
  name: db-rw
spec:
  selector:
    member: "0"
