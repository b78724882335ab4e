apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: db
status:
  outputs: {lastBackupName: second}
