apiVersion: kudo.dev/v1beta1
name: etcd
description: An etcd cluster of three or five members, which replaces a member that is lost
usage: |
  Clients use http://NAME:2379. There is no TLS or authentication, so add a NetworkPolicy.
  A member that does not answer for two minutes is replaced, and its volume is deleted.
url: https://etcd.io
operatorVersion: 1.0.0
kubernetesVersion: 1.30.0
templateEngine: jinja
customResource: {kind: Etcd, columns: [size], scale: {parameter: size, selector: {app: etcd}}}
recovery: {plan: recovery, after: 2m, limit: 3}

outputs:
  - name: endpoint
    description: The URL for clients.
    value: "{% from '_cluster.j2' import base %}http://{{ base }}.{{ namespace }}.svc:2379"
  - {name: members, description: What `etcdctl member list` last said., default: "", keep: true}

tasks:
  - {name: shared, kind: Apply, spec: {resources: [shared.yaml]}}
  - {name: member, kind: Apply, spec: {resources: [member.yaml]}}
  - {name: stop, kind: Delete, spec: {resources: [stop.yaml]}}
  - {name: wipe, kind: Delete, spec: {resources: [stop.yaml, volume.yaml]}}
  - {name: snapshot, kind: Apply, spec: {resources: [snapshots.yaml, snapshot.yaml]}}
  - {name: restore, kind: Apply, spec: {resources: [snapshots.yaml, restore.yaml]}}
  - name: look
    kind: Exec
    spec:
      <<: &on-any-member {selector: {app: etcd}, idempotent: true}
      command: [etcdctl, &voters "{% from '_cluster.j2' import endpoints %}{{ endpoints() }}", member, list]
      output: members
  - name: examine
    kind: Exec
    spec:
      <<: *on-any-member
      command: [etcdctl, *voters, endpoint, health, --write-out=json]
      tolerate: unhealthy cluster
      output: health
  - name: others-are-healthy
    kind: Exec
    spec:
      <<: *on-any-member
      command: [etcdctl, &others "{% from '_cluster.j2' import endpoints %}{{ endpoints(but=item) }}", endpoint, health]
  # Unlike health, these two work while the quota is full.
  - {name: others-answer, kind: Exec, spec: {<<: *on-any-member, command: [etcdctl, *others, endpoint, status]}}
  - {name: disarm, kind: Exec, spec: {<<: *on-any-member, command: [etcdctl, alarm, disarm]}}
  - name: add
    kind: Exec
    spec:
      <<: *on-any-member
      command:
        [etcdctl, *others, member, add, "m{{ item }}", --learner,
         "{% from '_cluster.j2' import url %}--peer-urls={{ url(item, 2380) }}"]
      tolerate: Peer URLs already exists
  - name: promote
    kind: Exec
    spec:
      <<: *on-any-member
      command: [etcdctl, *others, member, promote, &id "{% from '_cluster.j2' import ids %}{{ ids[item] }}"]
      tolerate: can only promote a learner member
  - name: remove
    kind: Exec
    spec:
      <<: *on-any-member
      command: [etcdctl, *others, member, remove, *id]
      tolerate: member not found
  - name: defragment
    kind: Exec
    spec:
      pod: "{% from '_cluster.j2' import base %}{{ base }}-{{ item }}-0"
      command: [etcdctl, defrag, --command-timeout=10m]
      idempotent: true

plans:
  deploy:
    description: Install, scale or upgrade, one member at a time.
    phases:
      - name: bootstrap
        strategy: parallel
        steps:
          - {name: shared, tasks: [shared]}
          - name: bootstrap
            tasks: [member]
            forEach: &all "{% from '_cluster.j2' import voters %}{{ voters }}"
            when: previous is none
      # Each step takes its items from what etcd has just said, so the plan can start from any state.
      - name: shrink
        steps:
          - &look {name: look, tasks: [look], retries: 2, timeout: 1m}
          - name: remove
            sequential: true
            tasks: [others-are-healthy, remove, look]
            forEach: "{% from '_cluster.j2' import ids %}{{ ids | select('ge', params.size) | sort(reverse=true) }}"
            retries: 5
      - &grow
        name: grow
        steps:
          - &finish-joining
            name: join
            tasks: [member, promote]
            forEach: "{% from '_cluster.j2' import learners %}{{ learners }}"
            retries: 8
          - *look
          - name: add
            sequential: true
            tasks: [wipe, add, look]
            forEach: "{% from '_cluster.j2' import missing %}{{ missing[:1] }}"
            retries: 5
          - *finish-joining
          - *look
      - *grow
      - &roll
        name: roll
        steps:
          - {name: roll, sequential: true, tasks: [others-are-healthy, member], forEach: *all, retries: 5}

  recovery:
    description: Replace a member that does not answer with an empty one, which the others then fill.
    phases:
      - name: remove
        steps:
          # Without a quorum no pod is ready, and this must not keep `restore` waiting.
          - {name: look, tasks: [look], timeout: 1m}
          - {name: examine, tasks: [examine], timeout: 1m}
          - name: remove
            tasks: [remove]
            forEach: "{% from '_cluster.j2' import to_replace %}{{ to_replace() | from_json }}"
            retries: 5
      - *grow
      - *roll

  snapshot:
    description: Save the keys to the snapshot volume.
    inputs:
      - name: name
        description: By default `auto-` and the time. Only those count towards keepSnapshots.
        required: false
        pattern: &file-name ^[A-Za-z0-9][-_.A-Za-z0-9]{0,99}$
    phases:
      - name: snapshot
        steps: [{name: save, tasks: [snapshot]}]

  restore:
    description: Replace the whole cluster with a snapshot.
    inputs:
      - {name: snapshot, description: The snapshot's name., pattern: *file-name}
    phases:
      - name: restore
        steps:
          - {name: rehearse, tasks: [restore]}
          - {name: stop, tasks: [stop], forEach: range(5), approval: true}
          - {name: restore, tasks: [restore], forEach: range(params.size)}
      - name: start
        strategy: parallel
        steps: [{name: start, tasks: [member], forEach: range(params.size)}]
      - name: finish
        steps: [*look]

  defragment:
    description: Give free space back, one member at a time, and clear the alarms.
    phases:
      - name: defragment
        steps:
          - {name: defragment, sequential: true, tasks: [others-answer, defragment], forEach: *all, timeout: 1h}
          - {name: disarm, tasks: [disarm], timeout: 1m}
