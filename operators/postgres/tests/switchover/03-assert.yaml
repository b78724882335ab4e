apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: db
status:
  run: {plan: switchover, status: COMPLETE}
  outputs: {primary: "1"}
---
apiVersion: v1
kind: Service
metadata:
  name: db-rw
spec:
  selector: {member: "1"}
---
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {pod: db-1-0, stdin: pg_promote, times: 1}
