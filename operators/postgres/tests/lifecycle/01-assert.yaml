# The data stays, and the primary is not replaced.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-db-2-0
---
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {command: standby.signal, times: 0}
