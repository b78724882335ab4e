apiVersion: v1
kind: Pod
metadata:
  name: db-restore
---
apiVersion: batch/v1
kind: Job
metadata:
  name: db-rehearse
