# The seed serves, under an ID that is not recorded yet. Nobody must be told to rebuild.
apiVersion: kuttl.dev/v1beta1
kind: TestAssert
commands:
  - script: sh ../says.sh planrun/reset 'step "start"'
  - script: sh ../says.sh instance/db "Not every member follows the leader"
  - script: '! sh ../says.sh instance/db "different clusters"'
---
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {command: nothing, times: 2}  # The source of `stage`, as at the install.
