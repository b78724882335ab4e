# The install makes a database, and an update does not.
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {command: dbctl initialize, times: 1}
