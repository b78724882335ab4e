# A rebuild takes the latest data, and hides the other members from clients before it switches.
apiVersion: v1
kind: Service
metadata:
  name: db
spec:
  selector: {member: "1"}
---
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {command: /scripts/switch, pod: db-1-0}
