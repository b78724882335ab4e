# The old primary is promoted again, and the replica never is.
apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: db
status:
  run: {plan: settle, status: COMPLETE}
---
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {pod: db-0-0, stdin: pg_promote, times: 2}
  - {pod: db-1-0, stdin: pg_promote, times: 0}
