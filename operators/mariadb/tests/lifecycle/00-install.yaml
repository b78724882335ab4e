apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl kudo install ../../2.0.0 --instance db --wait
    namespaced: true
