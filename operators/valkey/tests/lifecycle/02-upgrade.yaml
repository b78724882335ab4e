apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl kudo upgrade ../../1.1.1 --instance cache
    namespaced: true
