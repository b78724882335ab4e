# The one pod that has the snapshots has no member's volume.
apiVersion: v1
kind: Pod
metadata:
  name: db-restore
spec:
  volumes:
    - name: tools
    - name: scripts
    - name: tls
    - name: peer-tls
    - persistentVolumeClaim: {claimName: db-snapshots}
    - ephemeral: {}
---
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {command: db-restore}
