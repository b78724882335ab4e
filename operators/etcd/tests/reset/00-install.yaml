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
apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl kudo install ../../2.0.0 --instance db --wait
    namespaced: true
