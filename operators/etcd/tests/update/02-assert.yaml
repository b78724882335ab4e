apiVersion: kuttl.dev/v1beta1
kind: TestAssert
commands:
  - script: sh ../says.sh instance/db "The quorum is lost"
---
apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: db
status:
  observedGeneration: 3
  run: {plan: update, status: FATAL_ERROR}
