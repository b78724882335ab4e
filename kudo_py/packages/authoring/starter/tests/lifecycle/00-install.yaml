apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl kudo install ../.. --instance example
    namespaced: true
