apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: db
status:
  checks:
    - {name: takes-writes, state: Failed, message: The data volume is full.}
    - {name: backed-up, state: Passed}
---
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {command: dbctl reload, times: 1}
