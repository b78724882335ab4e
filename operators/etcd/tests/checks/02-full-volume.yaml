apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {command: /scripts/report, pod: db-2-0, stdout: "trouble: full-volume"}
  - {command: /scripts/report, pod: db-1-0, stdout: "trouble: CORRUPT"}
