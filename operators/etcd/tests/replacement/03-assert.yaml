# Only the one that does not answer is replaced.
apiVersion: kudo.dev/v1beta1
kind: PlanRun
spec: {plan: recovery}
status: {status: COMPLETE}
---
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {command: member remove, times: 1}
  - {command: member remove a4}
  - {command: /scripts/add m4, times: 1}
  - {command: /scripts/join, pod: db-4-0, times: 1}
