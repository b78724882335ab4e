# Cancelled before the switch, it leaves the old cluster as it was.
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
  - {command: /scripts/switch, times: 1}  # That of the install.
  - {command: /scripts/conclude, times: 2}
  - {command: /scripts/join, times: 0}
