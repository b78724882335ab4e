apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - {command: kubectl kudo plan cancel --instance db, namespaced: true}
  - script: 'sh ../approved.sh from-empty rebuild "member: 2"'
  - script: 'sh ../approved.sh from-absent rebuild "member: 4"'
