apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {command: /scripts/connected, stderr: The member m2 does not answer., exitCode: 1}
---
apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - {command: kubectl kudo update --instance db -p flags.snapshot-count=5, namespaced: true}
