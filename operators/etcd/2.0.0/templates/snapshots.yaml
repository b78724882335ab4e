apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ name }}-snapshots
spec: {{ kudo.claim_spec(params.snapshotStorage, params.storageClass) }}
