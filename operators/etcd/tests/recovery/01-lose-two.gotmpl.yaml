apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - command: health --write-out=json
    stdout: [{endpoint: "http://db-0.{{ .Namespace }}.svc:2379", health: true}]
    stderr: "Error: unhealthy cluster"
    exitCode: 1
---
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: refuses
spec: {instance: db, plan: recovery}
