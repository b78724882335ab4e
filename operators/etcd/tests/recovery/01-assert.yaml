# Without a quorum, no member is removed.
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: refuses
status:
  status: FATAL_ERROR
---
apiVersion: kuttl.dev/v1beta1
kind: TestAssert
commands:
  - script: kubectl get planrun refuses -n $NAMESPACE -o yaml | grep -q "quorum is lost"
---
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {command: member remove, times: 0}
