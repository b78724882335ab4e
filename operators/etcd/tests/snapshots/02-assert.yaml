apiVersion: kuttl.dev/v1beta1
kind: TestAssert
commands:
  - script: sh ../says.sh instance/db "no good snapshot from the last 1s"
