apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl kudo update --instance cache -p metrics=false
    namespaced: true
