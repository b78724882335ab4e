apiVersion: kudo.dev/v1beta1
name: valkey
description: Valkey, as one persistent primary with read replicas
usage: |
  Write to NAME-primary:6379 and read from NAME-replicas:6379, with the password in the Secret
  NAME. There is no failover: while the primary restarts, writes fail.
url: https://valkey.io
operatorVersion: 2.0.0
appVersion: 8.1.1
kubernetesVersion: 1.27.0
templateEngine: jinja

imports: {kudo: kudo/v2, common: _common.j2}

# Not `immutable`, which would make every upgrade from 1.x give a value for it.
validations:
  - ok: previous is none or params.storageClass == previous.storageClass | default("")
    message: storageClass cannot change, since the volumes exist.

outputs:
  - {name: user, default: 999}
  - {name: installed, description: What last ran well., default: ""}
  - {name: origin, description: The run that last started the primary with no data., default: ""}

probes:
  - name: problem
    pod: "{{ common.primary_pod }}"
    command: [sh, /etc/valkey/problem.sh, "{{ params.replicas }}"]
    every: 5s

checks:
  - name: answers
    ok: probes.problem[common.primary_pod] is not none
    message: The primary's pod does not answer. Its log may say why.
  - name: has-data
    ok: probes.problem[common.primary_pod] != "no data"
    message: The primary has lost its data, and waits. Run the plan recover, or else start-empty.
  - name: takes-writes
    ok: probes.problem[common.primary_pod] | default("") is not regex_match("^no writes")
    message: The primary takes {{ probes.problem[common.primary_pod] }}
  - name: replicas-follow
    ok: probes.problem[common.primary_pod] != "not followed"
    message: Not all of the replicas follow the primary. Their logs say why.

tasks:
  - name: find-user
    kind: Get
    spec:
      apiVersion: v1
      kind: Namespace
      name: "{{ namespace }}"
      value: int(self.metadata.annotations["openshift.io/sa.scc.uid-range"].split("/")[0])
      default: 999
      output: user
  - {name: settings, kind: Apply, spec: {resources: [secret.yaml, config.yaml, services.yaml]}}
  - {name: primary, kind: Apply, spec: {resources: [primary.yaml]}}
  - {name: replicas, kind: Apply, spec: {resources: [replicas.yaml]}}
  - {name: exporter, kind: Toggle, spec: {parameter: metrics, resources: [exporter.yaml]}}
  - {name: snapshot, kind: Apply, spec: {resources: [snapshot.yaml]}}
  - {name: record, kind: Set, spec: {output: installed, value: "{{ common.release }}"}}
  - name: check
    kind: Exec
    spec:
      pod: "{{ common.primary_pod }}"
      command: [sh, /etc/valkey/followers.sh, "{{ params.replicas }}"]
      until: "true"
  - name: primary-serves
    kind: Exec
    spec: {pod: "{{ common.primary_pod }}", command: [sh, /etc/valkey/followers.sh, "0"], until: "true"}
  - name: start-empty
    kind: Exec
    spec:
      pod: "{{ common.primary_pod }}"
      command:
        - sh
        - -c
        - '[ -e /data/appendonlydir/*.manifest ] || { echo "$0" > /data/origin; touch /data/appendonly.aof; }; cat /data/origin 2> /dev/null || :'
        - "{{ run_id }}"
      output: origin
      idempotent: true
  - name: survey
    kind: Exec
    spec:
      pod: "{{ item }}"
      command: [sh, /etc/valkey/position.sh]
      type: array
      output: positions
      idempotent: true
  - name: copy
    kind: Exec
    spec:
      pod: "{{ common.primary_pod }}"
      command: [sh, /etc/valkey/copy.sh, "{{ (outputs.positions.values() | max)[1] }}"]

# While the primary is down, the replicas may have the only copy. So no plan changes them until it serves.
plans:
  # Also runs when a parameter with no trigger changes, since there is no `update` plan.
  deploy:
    timeout: 30m
    phases:
      - name: prepare
        steps:
          - {name: user, tasks: [find-user], when: params.runAsUser is none}
          - {name: settings, tasks: [settings]}
      - name: primary
        strategy: parallel
        steps:
          - {name: server, tasks: [primary]}
          # A primary with no data waits. Only a new Instance has no replicas that it could wipe.
          - {name: first-start, tasks: [start-empty], when: previous is none}
      - name: followers
        strategy: parallel
        steps:
          - {name: replicas, tasks: [replicas]}
          - {name: exporter, tasks: [exporter]}
      - name: verify
        steps:
          - {name: check, tasks: [check]}
          - {name: record, tasks: [record]}

  scale:
    timeout: 30m
    phases:
      - name: followers
        steps:
          - {name: primary, tasks: [primary-serves], preflight: true}
          - {name: replicas, tasks: [replicas]}
          - {name: check, tasks: [check]}

  # A newer server reads an older one's data, but not the other way round. So replicas go first,
  # and last on the way back from an upgrade that failed.
  upgrade:
    timeout: 2h
    phases:
      - name: safeguard
        steps:
          - {name: user, tasks: [find-user], when: params.runAsUser is none}
          # Not on the way back, when the primary may be down.
          - name: snapshot
            tasks: [snapshot]
            preflight: true
            when: outputs.installed != common.release
          - {name: settings, tasks: [settings]}
      - name: followers
        strategy: parallel
        steps:
          - {name: replicas, tasks: [replicas], when: outputs.installed != common.release}
          - {name: exporter, tasks: [exporter]}
      - name: primary
        steps:
          - {name: server, tasks: [primary]}
          - {name: replicas-back, tasks: [replicas], when: outputs.installed == common.release}
          - {name: check, tasks: [check]}
          - {name: record, tasks: [record]}

  recover:
    description: Gives a primary that has lost its volume the data of the replica that is furthest.
    concurrency: preempt  # An update that has begun waits for this data.
    timeout: 30m
    phases:
      - name: replicas
        strategy: parallel
        steps:
          - name: survey
            tasks: [survey]
            forEach: common.replicas | pod_names(params.replicas)
            need: 1
            itemTimeout: 10s
      - name: primary
        steps:
          - {name: copy, tasks: [copy]}
          - {name: check, tasks: [check]}

  start-empty:
    description: Starts a primary that has lost its volume with no data, which empties its replicas.
    concurrency: preempt
    timeout: 30m
    phases:
      - name: primary
        steps:
          - name: lose-the-data
            tasks: [start-empty]
            approval: true
            warning: The replicas will drop all their keys. The plan recover would keep them.
          - {name: check, tasks: [check]}
