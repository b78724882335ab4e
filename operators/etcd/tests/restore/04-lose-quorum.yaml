apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {command: /scripts/report, pod: db-0-0, stdout: "trouble: no-quorum\nrevision: 9"}
  - {command: /scripts/report, pod: db-1-0, stdout: "trouble: no-quorum\nrevision: 10"}
  - {command: /scripts/report, pod: db-2-0, stdout: "trouble: stopped"}
  - {command: /scripts/switch, hang: true}
---
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: second
spec: {instance: db, plan: rebuild}
