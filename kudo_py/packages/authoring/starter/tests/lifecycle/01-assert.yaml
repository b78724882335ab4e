apiVersion: apps/v1
kind: Deployment
metadata:
  name: example
status:
  readyReplicas: 2
