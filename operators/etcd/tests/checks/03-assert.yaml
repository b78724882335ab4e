apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: db
status:
  outputs: {leader: db-1-0}
---
apiVersion: kuttl.dev/v1beta1
kind: TestAssert
commands:
  - {command: kubectl wait instance/db --for=condition=Ready --timeout=1s, namespaced: true}
