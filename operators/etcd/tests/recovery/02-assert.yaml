# Only the silent member is replaced, and it joins as a learner.
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: replaces
status:
  status: COMPLETE
---
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {command: member remove, times: 1}
  - {command: member remove a2}
  - {command: member add m2 --learner, times: 1}
  - {command: member promote b2, times: 1}
