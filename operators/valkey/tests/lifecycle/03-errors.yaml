apiVersion: apps/v1
kind: StatefulSet
---
apiVersion: apps/v1
kind: Deployment
---
apiVersion: v1
kind: Service
