apiVersion: kuttl.dev/v1beta1
kind: TestAssert
commands:
  - script: sh ../says.sh planrun/needless "needs no rebuild"
---
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {command: /scripts/stage, times: 1}  # That of the install.
