# Nor does a reinstall.
apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {command: dbctl initialize, times: 1}
