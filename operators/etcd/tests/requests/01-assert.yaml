# They say what is at stake, touch nothing, and keep no other plan waiting.
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: defragment
status: {status: COMPLETE}
---
apiVersion: kuttl.dev/v1beta1
kind: TestAssert
commands:
  - script: sh ../says.sh planrun/misnamed "Choose another name"
  - script: sh ../says.sh planrun/restore "Every write since the snapshot first is lost"
  - script: sh ../says.sh planrun/rebuild "had not reached the survivor are lost"
---
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {command: /scripts/stage, times: 1}  # That of the install.
  - {command: defrag, times: 3}
