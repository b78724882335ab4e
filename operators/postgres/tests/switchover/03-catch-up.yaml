apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {pod: db-0-0, stdin: AS last_write, stdout: 1}
