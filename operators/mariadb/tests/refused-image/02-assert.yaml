# With the refused image, neither this nor the backup could have completed.
apiVersion: kudo.dev/v1beta1
kind: PlanRun
spec:
  plan: restore
status:
  status: COMPLETE
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  generation: 1
