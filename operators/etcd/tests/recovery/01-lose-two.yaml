apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {command: /scripts/report, pod: db-0-0, stdout: "trouble: no-quorum"}
  - {command: /scripts/report, stdout: "trouble: stopped"}
---
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: refuses
spec: {instance: db, plan: recovery}
---
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: defragment
spec: {instance: db, plan: defragment}
