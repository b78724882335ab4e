apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl kudo install ../../1.1.1 --instance cache -p password=test -p metrics=true
    namespaced: true
