# A replica that lacks the last write is not promoted.
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {stdin: AS last_write, times: 2}
  - {pod: db-1-0, stdin: pg_promote, times: 0}
