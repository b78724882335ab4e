apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl kudo install ../../1.0.0 --instance db -p replicas=1 --wait
    namespaced: true
