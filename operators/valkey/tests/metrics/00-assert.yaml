apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: cache
status:
  observedGeneration: 1
  planStatus:
    deploy:
      status: COMPLETE
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cache-exporter
