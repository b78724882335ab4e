apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {command: /scripts/report, pod: db-2-0, stdout: 'cluster: "2"'}
  - {command: /scripts/report, stdout: 'cluster: "1"'}
