# The list of members follows each change, so the latest comes first.
apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - command: health --write-out=json
    stdout:
      - {endpoint: "http://db-0.{{ .Namespace }}.svc:2379", health: true}
      - {endpoint: "http://db-1.{{ .Namespace }}.svc:2379", health: true}
    stderr: "Error: unhealthy cluster"
    exitCode: 1
  - command: member list
    after: member promote
    stdout: |
      a0, started, m0, http://db-0.test.svc:2380, http://db-0.test.svc:2379, false
      a1, started, m1, http://db-1.test.svc:2380, http://db-1.test.svc:2379, false
      b2, started, m2, http://db-2.test.svc:2380, http://db-2.test.svc:2379, false
  - command: member list
    after: member add
    stdout: |
      a0, started, m0, http://db-0.test.svc:2380, http://db-0.test.svc:2379, false
      a1, started, m1, http://db-1.test.svc:2380, http://db-1.test.svc:2379, false
      b2, unstarted, , http://db-2.test.svc:2380, , true
  - command: member list
    after: member remove
    stdout: |
      a0, started, m0, http://db-0.test.svc:2380, http://db-0.test.svc:2379, false
      a1, started, m1, http://db-1.test.svc:2380, http://db-1.test.svc:2379, false
  - command: member list
    stdout: |
      a0, started, m0, http://db-0.test.svc:2380, http://db-0.test.svc:2379, false
      a1, started, m1, http://db-1.test.svc:2380, http://db-1.test.svc:2379, false
      a2, started, m2, http://db-2.test.svc:2380, http://db-2.test.svc:2379, false
---
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: replaces
spec: {instance: db, plan: recovery}
