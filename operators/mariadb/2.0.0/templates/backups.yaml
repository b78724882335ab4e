apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ name }}-backups
spec: {{ kudo.claim_spec(params.backupStorage, params.storageClass) }}
