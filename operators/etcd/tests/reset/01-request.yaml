apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {command: /scripts/report, pod: db-0-0, after: /scripts/switch, stdout: "id: b0"}
  - {command: /scripts/report, pod: "db-[12]-0", stdout: "trouble: stopped"}
  - {command: /scripts/conclude, hang: true}
  - command: /scripts/members
    stdout: |
      a0, started, m0, https://db-0.test.svc:2382, https://db-0.test.svc:2379, false
      a1, started, m1, https://db-1.test.svc:2382, https://db-1.test.svc:2379, false
      a2, started, m2, https://db-2.test.svc:2382, https://db-2.test.svc:2379, false
---
apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - script: sh ../approved.sh reset reset
