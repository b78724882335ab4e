apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {command: /scripts/report, pod: db-1-0, stdout: "leader: true"}
