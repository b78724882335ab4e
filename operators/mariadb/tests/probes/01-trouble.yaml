apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: server
rules:
  - {command: dbctl problem, stdout: The data volume is full.}
  - {command: dbctl certificate, after: dbctl reload}
  - {command: dbctl certificate, stdout: changed}
