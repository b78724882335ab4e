# Neither has been approved. The rebuild comes first, since it would interrupt a run that has just begun.
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: rebuild
spec: {instance: db, plan: rebuild}
---
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: restore
spec: {instance: db, plan: restore, inputs: {snapshot: first}}
---
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: defragment
spec: {instance: db, plan: defragment}
---
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: misnamed
spec: {instance: db, plan: snapshot, inputs: {name: auto-mine}}
