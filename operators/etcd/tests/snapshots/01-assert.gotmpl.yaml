# Without a quorum, it comes from the sound member that has got furthest.
apiVersion: batch/v1
kind: Job
spec:
  template:
    spec:
      containers:
        - command: [/scripts/save-snapshot, last-words, "7", "db-1.{{ .Namespace }}.svc"]
---
apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: db
status:
  outputs: {lastSnapshotName: last-words}
