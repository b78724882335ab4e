# Without a quorum, no member is removed.
apiVersion: kuttl.dev/v1beta1
kind: TestAssert
commands:
  - script: sh ../says.sh instance/db "The quorum is lost"
  - script: sh ../says.sh planrun/refuses "The quorum is lost"
  - script: sh ../says.sh planrun/defragment "The quorum is lost"
---
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {command: member remove, times: 0}
