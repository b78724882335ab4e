# The list of members follows each change, so the latest comes first.
apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {command: /scripts/report, pod: db-4-0, after: /scripts/join, stdout: "id: b4"}
  - {command: /scripts/report, pod: db-4-0, stdout: "trouble: stopped"}
  - command: /scripts/members
    after: /scripts/promote
    stdout: |
      a0, started, m0, https://db-0.test.svc:2382, https://db-0.test.svc:2379, false
      a1, started, m1, https://db-1.test.svc:2382, https://db-1.test.svc:2379, false
      a2, started, m2, https://db-2.test.svc:2382, https://db-2.test.svc:2379, false
      a3, started, m3, https://db-3.test.svc:2382, https://db-3.test.svc:2379, false
      b4, started, m4, https://db-4.test.svc:2382, https://db-4.test.svc:2379, false
  - command: /scripts/members
    after: member remove
    stdout: |
      a0, started, m0, https://db-0.test.svc:2382, https://db-0.test.svc:2379, false
      a1, started, m1, https://db-1.test.svc:2382, https://db-1.test.svc:2379, false
      a2, started, m2, https://db-2.test.svc:2382, https://db-2.test.svc:2379, false
      a3, started, m3, https://db-3.test.svc:2382, https://db-3.test.svc:2379, false
  - command: /scripts/members
    stdout: |
      a0, started, m0, https://db-0.test.svc:2382, https://db-0.test.svc:2379, false
      a1, started, m1, https://db-1.test.svc:2382, https://db-1.test.svc:2379, false
      a2, started, m2, https://db-2.test.svc:2382, https://db-2.test.svc:2379, false
      a3, started, m3, https://db-3.test.svc:2382, https://db-3.test.svc:2379, false
      a4, started, m4, https://db-4.test.svc:2382, https://db-4.test.svc:2379, false
