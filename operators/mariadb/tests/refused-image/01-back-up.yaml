apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl kudo plan trigger --instance db --name backup -p name=first --wait
    namespaced: true
  - command: kubectl kudo plan cancel --instance db
    namespaced: true
  - command: kubectl kudo plan trigger --instance db --name restore -p backup=first
    namespaced: true
