apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl kudo plan trigger --instance db --name verify-backup --wait
    namespaced: true
