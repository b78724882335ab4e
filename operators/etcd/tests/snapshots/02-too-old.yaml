apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {command: /scripts/report, stdout: ""}
---
apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - {command: kubectl kudo update --instance db -p maxSnapshotAge=1s, namespaced: true}
