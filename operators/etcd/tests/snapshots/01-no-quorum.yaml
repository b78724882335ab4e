apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {command: /scripts/report, pod: db-0-0, stdout: "trouble: no-quorum\nrevision: 9"}
  - {command: /scripts/report, pod: db-1-0, stdout: "trouble: no-quorum\nrevision: 10"}
  - {command: /scripts/report, pod: db-2-0, stdout: "trouble: CORRUPT\nrevision: 11"}
---
apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - {command: kubectl kudo plan trigger --instance db --name snapshot -p name=last-words --wait, namespaced: true}
