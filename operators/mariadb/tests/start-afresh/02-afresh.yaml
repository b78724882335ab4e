apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl kudo update --instance db -p startAfresh=true --wait
    namespaced: true
  - command: kubectl kudo update --instance db -p keepBackups=4 --wait
    namespaced: true
