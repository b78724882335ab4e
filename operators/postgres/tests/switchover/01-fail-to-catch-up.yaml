apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {pod: db-0-0, stdin: AS last_write, stderr: connection refused, exitCode: 2}
---
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: fails
spec: {instance: db, plan: switchover, inputs: {to: 1}}
