apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl kudo uninstall --instance cache --wait
    namespaced: true
