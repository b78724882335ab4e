apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {command: /scripts/report, pod: db-3-0, stdout: "leader: true"}
  - {command: /scripts/report, pod: db-4-0, stdout: "id: f4\ntrouble: no-quorum"}
