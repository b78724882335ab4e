# A member that answers is not replaced, even on request.
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: spares
status: {status: COMPLETE}
---
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: needless
status: {reason: AwaitingApproval}
---
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {command: member remove, times: 0}
