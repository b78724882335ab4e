# Nothing is stopped before someone approves.
apiVersion: kudo.dev/v1beta1
kind: PlanRun
spec:
  plan: restore
status:
  reason: AwaitingApproval
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db-0
status:
  readyReplicas: 1
