apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {pod: db-0-0, stdin: AS last_write, hang: true}
---
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: waits
spec: {instance: db, plan: switchover, inputs: {to: 1}}
