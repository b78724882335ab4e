# The old primary is promoted again, and the replica never is.
apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: db
status:
  run: {plan: rejoin, status: COMPLETE}
  outputs: {primary: "0"}
---
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {pod: db-1-0, stdin: pg_promote, times: 0}
