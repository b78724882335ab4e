# Two of the five are down from the start.
apiVersion: sandbox.kudo.dev/v1
kind: CommandScript
metadata:
  name: members
rules:
  - {command: /scripts/report, pod: "db-[34]-0", stdout: "trouble: stopped"}
  - command: /scripts/members
    stdout: |
      a0, started, m0, https://db-0.test.svc:2382, https://db-0.test.svc:2379, false
      a1, started, m1, https://db-1.test.svc:2382, https://db-1.test.svc:2379, false
      a2, started, m2, https://db-2.test.svc:2382, https://db-2.test.svc:2379, false
      a3, started, m3, https://db-3.test.svc:2382, https://db-3.test.svc:2379, false
      a4, started, m4, https://db-4.test.svc:2382, https://db-4.test.svc:2379, false
---
apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl kudo install ../../2.0.0 --skip-instance
    namespaced: true
  # The triggers lost-3 and lost-4 fire at once, and not after ten minutes.
  - script: |
      kubectl patch operatorversion etcd-2.0.0 -n $NAMESPACE --type json -p '[
        {"op": "remove", "path": "/spec/triggers/3/for"}, {"op": "remove", "path": "/spec/triggers/4/for"}]'
  - command: kubectl kudo install etcd --in-cluster --instance db -p size=5
    namespaced: true
