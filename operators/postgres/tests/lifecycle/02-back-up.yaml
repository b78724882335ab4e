apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl kudo plan trigger --instance db --name backup --wait
    namespaced: true
  - command: kubectl kudo uninstall --instance db --wait
    namespaced: true
