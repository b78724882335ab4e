apiVersion: sandbox.kudo.dev/v1
kind: CommandAssert
ran:
  - {pod: db-1-0, command: caught-up.sh demoted}
