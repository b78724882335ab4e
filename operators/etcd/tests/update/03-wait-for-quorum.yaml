apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {command: /scripts/report, pod: db-2-0, stdout: "trouble: empty"}
  - {command: /scripts/report, stdout: "trouble: no-quorum"}
  - {command: /scripts/members, stderr: No quorum., exitCode: 1}
---
apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - {command: kubectl kudo update --instance db -p flags.snapshot-count=7, namespaced: true}
