apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {command: caught-up.sh, stdout: 1}
---
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: succeeds
spec: {instance: db, plan: switchover, inputs: {to: 1}}
