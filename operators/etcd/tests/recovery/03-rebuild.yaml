apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - script: sh ../approved.sh needless rebuild
