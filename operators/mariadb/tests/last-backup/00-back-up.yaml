apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl kudo install ../../2.0.0 --instance db --wait
    namespaced: true
  - command: kubectl kudo plan trigger --instance db --name backup -p name=first --wait
    namespaced: true
  - command: kubectl kudo plan trigger --instance db --name backup -p name=second --wait
    namespaced: true
  - command: kubectl kudo plan trigger --instance db --name delete-backup -p backup=first --wait
    namespaced: true
  - command: kubectl kudo update --instance db -p maxBackupAge=26h --wait
    namespaced: true
