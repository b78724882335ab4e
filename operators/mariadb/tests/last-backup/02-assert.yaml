# Its scratch volume goes with it.
apiVersion: batch/v1
kind: Job
metadata:
  annotations: {kudo.dev/plan: verify-backup}
spec:
  ttlSecondsAfterFinished: 300
