apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {command: /scripts/report, stdout: "trouble: no-quorum"}
---
apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - {command: kubectl kudo update --instance db -p flags.snapshot-count=6, namespaced: true}
