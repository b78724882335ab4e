apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl kudo plan trigger --instance db --name delete-backup -p backup=second --wait
    namespaced: true
