# The primary is demoted, and the replica never gets its last write.
apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {command: caught-up.sh demoted, hang: true}
  - {command: problem.sh, after: pg_promote}
  - {command: problem.sh, after: standby.signal, stdout: standby}
---
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: stalls
spec: {instance: db, plan: switchover, inputs: {to: 1}}
