apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - script: 'sh ../approved.sh from-empty rebuild "member: 2"'
  - script: 'sh ../approved.sh from-absent rebuild "member: 4"'
