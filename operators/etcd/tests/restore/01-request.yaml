apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {command: /scripts/stage, hang: true}
---
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: first
spec: {instance: db, plan: restore, inputs: {snapshot: good}}
