# The switch did not happen, so no volume is deleted and the old members can come back.
apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: db
status:
  run: {plan: settle, status: COMPLETE}
  outputs: {seedRun: ""}
---
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {command: /scripts/conclude, pod: db-1-0, times: 1}
  - {command: /scripts/join, times: 0}
