apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl kudo plan trigger --instance db --name snapshot -p name=first --wait
    namespaced: true
  - command: kubectl kudo plan trigger --instance db --name restore -p snapshot=first
    namespaced: true
