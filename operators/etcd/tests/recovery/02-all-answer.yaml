apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - command: /scripts/members
    stdout: |
      a0, started, m0, https://db-0.test.svc:2382, https://db-0.test.svc:2379, false
      a1, started, m1, https://db-1.test.svc:2382, https://db-1.test.svc:2379, false
      a2, started, m2, https://db-2.test.svc:2382, https://db-2.test.svc:2379, false
---
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: spares
spec: {instance: db, plan: recovery, inputs: {member: 1}}
---
# What the last plan found must not keep the CLI from accepting an update.
apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - {command: kubectl kudo update --instance db -p keepSnapshots=3 --wait, namespaced: true}
