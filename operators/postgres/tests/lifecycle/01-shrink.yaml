apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl kudo update --instance db -p users=[] -p replicas=1 --wait
    namespaced: true
