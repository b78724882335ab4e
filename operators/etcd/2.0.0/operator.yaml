apiVersion: kudo.dev/v1beta1
name: etcd
description: An etcd cluster of three or five members, with TLS and snapshots, which replaces a member that is lost
usage: |
  Clients use https://NAME:2379, with the certificate in the Secret NAME-client-tls.
  A member that alone does not answer for ten minutes is replaced, and its volume may be deleted.
url: https://etcd.io
operatorVersion: 2.0.0
kubernetesVersion: 1.30.0
templateEngine: jinja
imports:
  kudo: kudo/v2
  cluster: _cluster.j2
  options: _options.j2
  pod: _pod.j2
  reports: _reports.j2
  live: _live.j2
  survey: _survey.j2
customResource:
  kind: Etcd
  columns: [size, leader, lastSnapshot]
  scale: {parameter: size, selector: {app: etcd}}

validations:
  - ok: >-
      not params.flags | select("regex_match", "^(name|data-dir|wal-dir|config-file|force-new-.*|strict-reconfig-check"
      ~ "|(listen|advertise|initial-[ac]|discovery|proxy).*"
      ~ "|(peer-)?(auto-tls|client-cert-auth|(cert|key|trusted-ca)-file))$") | list
    message: >-
      `flags` cannot set a member's name, folders, addresses or certificates, nor how members find each other.
      The parameters metrics, access and tlsSecret and the plan rebuild are there for that.

outputs:
  - {name: members, description: What `etcdctl member list` last said., default: "", keep: true}
  - name: access
    description: Whether clients need TLS and a certificate (strict) or not (open).
    default: "{{ 'open' if 'http://' in outputs.members else 'strict' }}"
    keep: true
  - name: endpoint
    description: The URL for clients.
    value: "{{ cluster.scheme }}://{{ cluster.base }}.{{ namespace }}.svc:2379"
  - name: clientSecret
    description: The Secret with a certificate for clients, unless you use tlsSecret.
    value: "{{ none if params.tlsSecret else name ~ '-client-tls' }}"
  - {name: leader, description: "The leader's pod, a few seconds after an election.", default: ""}
  - {name: lastSnapshot, description: When the last good snapshot was taken., keep: true}
  - {name: lastSnapshotName, description: Its name., keep: true}
  - {name: user, description: "The pods' user, unless runAsUser is set.", default: 1000}
  - {name: seed, description: The member on which a new cluster starts., default: 0, keep: true}
  - {name: seedRun, description: "The run that starts it, until the outcome is settled.", default: "", keep: true}

# A pod is ready only in a quorum, and plans must be able to work without one. They wait for the
# members themselves, and the checks decide whether the Instance is Ready.
health:
  - {apiVersion: apps/v1, kind: StatefulSet, healthy: "self.status.?updatedReplicas.orValue(0) == 1"}

probes:
  - {name: report, selector: {app: etcd}, command: [/scripts/report], every: 5s, timeout: 20s}

checks:
  - name: quorum
    ok: live.answering
    message: "{{ reports.quorum_lost }} {{ reports.summary(live.all) }}"
  - name: has-data
    ok: cluster.wanted | reject("in", live.having("empty")) | list
    message: Every member's volume is empty. Run the plan restore, or the plan reset to start with no keys.
  - name: one-cluster
    ok: live.is_one_cluster
    message: The members belong to different clusters. Compare `etcdctl endpoint status -w json` in their pods.
  - name: members
    ok: not checks.quorum or not (cluster.missing or live.silent)
    message: "Not every member follows the leader. {{ reports.summary(live.all) }}"
  - name: quota
    ok: not live.having("NOSPACE")
    message: The quota is full, so etcd takes no writes. Raise flags.quota-backend-bytes, or compact and run the plan defragment.
  - name: volumes
    ok: not live.having("full-volume")
    message: A member's volume has less than 64 MB left. Raise storage.
  - name: intact
    ok: not live.having("CORRUPT")
    message: etcd has found that the members' data differs. `etcdctl alarm list` names the member.
  - name: snapshotted
    ok: >-
      not params.maxSnapshotAge
      or (outputs.lastSnapshot is defined and not older_than(outputs.lastSnapshot, params.maxSnapshotAge))
    message: "There is no good snapshot from the last {{ params.maxSnapshotAge }}. Run the plan snapshot."

triggers:
  # One for each member, so that nodes which reboot in turn do not add up to ten minutes.
  - {<<: &lost {plan: recovery, for: 10m}, name: lost-0, when: live.is_lost(0), inputs: {member: 0}}
  - {<<: *lost, name: lost-1, when: live.is_lost(1), inputs: {member: 1}}
  - {<<: *lost, name: lost-2, when: live.is_lost(2), inputs: {member: 2}}
  - {<<: *lost, name: lost-3, when: live.is_lost(3), inputs: {member: 3}}
  - {<<: *lost, name: lost-4, when: live.is_lost(4), inputs: {member: 4}}
  - {name: unsettled, when: outputs.seedRun or live.can_rejoin(), for: 10s, plan: settle}
  - name: no-snapshot
    when: params.maxSnapshotAge and outputs.lastSnapshot is not defined and checks.quorum
    plan: snapshot
  - name: new-leader
    when: live.leader != outputs.leader
    plan: record-leader
    inputs: {pod: "{{ live.leader }}"}
    cooldown: 5s
    limit: 100

tasks:
  # For a step that only waits for approval, or whose `when` is a guard.
  - {name: pass, kind: Dummy, spec: {done: true}}

  # ---- Objects
  - name: find-user
    kind: Get
    spec:
      apiVersion: v1
      kind: Namespace
      name: "{{ namespace }}"
      value: int(self.metadata.annotations["openshift.io/sa.scc.uid-range"].split("/")[0])
      default: 1000
      output: user
  - {name: peer-certificate, kind: Certificate, spec: {secret: "{{ name }}-peer-tls", dnsNames: &names "{{ cluster.server_names() }}"}}
  - {name: server-certificate, kind: Certificate, spec: {secret: "{{ name }}-tls", dnsNames: *names}}
  - {name: client-certificate, kind: Certificate, spec: {secret: "{{ name }}-client-tls", dnsNames: ["{{ cluster.base }}-client"]}}
  - {name: own-certificate, kind: Wait, spec: {apiVersion: v1, kind: Secret, name: "{{ params.tlsSecret }}"}}
  - {name: preflight, kind: Apply, spec: {resources: [scripts.yaml, preflight.yaml]}}
  - {name: set-access, kind: Set, spec: {output: access, value: "{{ params.access or outputs.access }}"}}
  - {name: policies, kind: Apply, spec: {resources: [policies.yaml]}}
  - {name: service, kind: Apply, spec: {resources: [service.yaml]}}
  - {name: member, kind: Apply, spec: {resources: [member.yaml]}}
  # Force is safe: the cluster no longer knows the pod's member, and the next pod gets another volume.
  - {name: wipe, kind: Delete, spec: {resources: [volume.yaml], forceAfter: 10s}}

  # ---- Looking
  - name: find-pods
    kind: Get
    spec:
      apiVersion: v1
      kind: Pod
      selector: {app: etcd}
      # A pod on an unreachable node is marked as not ready, while its containers stay as they were.
      value: >-
        self.map(pod, {"name": pod.metadata.name, "state":
          has(pod.metadata.deletionTimestamp) ? "leaving"
          : pod.status.phase != "Running" ? "starting"
          : pod.status.conditions.exists(c, c.type == "Ready" && c.status == "True") ? "ready"
          : pod.status.conditions.exists(c, c.type == "ContainersReady" && c.status == "True") ? "leaving"
          : "unready"})
      output: pods
  - name: report
    kind: Exec
    spec: &report {pod: "{{ item }}", command: [/scripts/report, --revision], output: reports, idempotent: true}
  - name: list
    kind: Exec
    spec:
      <<: &on-witness {pod: "{{ cluster.pod(survey.witness()) }}", until: "true", every: 1s}
      command: [/scripts/members]
      output: members
  - name: in-quorum
    kind: Exec
    spec:
      <<: &on-member {pod: "{{ cluster.pod(item) }}", until: "true", every: 1s}
      command: [/scripts/members]

  # ---- Changing the membership
  - name: add
    kind: Exec
    spec: {<<: *on-witness, command: [/scripts/add, "m{{ item }}", "{{ cluster.peer_url(item) }}"], output: invitation}
  - {name: join, kind: Exec, spec: {<<: *on-member, command: [/scripts/join], stdin: "{{ outputs.invitation }}"}}
  - {name: promote, kind: Exec, spec: {<<: *on-witness, command: [/scripts/promote]}}
  - name: remove
    kind: Exec
    spec: {<<: *on-witness, command: [etcdctl, member, remove, &id "{{ cluster.id_of(item) }}"], tolerate: member not found}
  - name: encrypt
    kind: Exec
    spec: {<<: *on-witness, command: [etcdctl, member, update, *id, "--peer-urls={{ cluster.peer_url(item, plain=false) }}"]}

  # ---- Restarting and maintaining a member
  - {name: runs, kind: Exec, spec: {<<: *on-member, command: [etcdctl, version]}}
  - {name: answers, kind: Exec, spec: {<<: *on-member, command: [etcdctl, member, list]}}
  - {name: connected, kind: Exec, spec: {<<: *on-member, command: [/scripts/connected]}}
  - name: serves
    kind: Wait
    spec:
      apiVersion: apps/v1
      kind: StatefulSet
      name: "{{ cluster.base }}-{{ item }}"
      condition: self.status.?readyReplicas.orValue(0) == 1
  - {name: mark, kind: Set, spec: {output: restarting, value: "{{ item }}"}}
  - {name: unmark, kind: Set, spec: {output: restarting, value: "{{ none }}"}}
  - name: defragment
    kind: Exec
    spec: {pod: "{{ cluster.pod(item) }}", command: [etcdctl, defrag, --command-timeout=1h], idempotent: true}
  - {name: disarm, kind: Exec, spec: {<<: *on-witness, command: [/scripts/disarm]}}
  - {name: record-leader, kind: Set, spec: {output: leader, value: "{{ inputs.pod }}"}}

  # ---- Snapshots
  - {name: report-for-snapshot, kind: Exec, spec: {<<: *report, output: snapshotReports}}
  - {name: snapshot-job, kind: Apply, spec: {resources: [snapshots.yaml, snapshot-job.yaml]}}
  - {name: record-time, kind: Set, spec: {output: lastSnapshot, value: "{{ args.time }}"}}
  - {name: record-name, kind: Set, spec: {output: lastSnapshotName, value: "{{ args.name }}"}}
  - {name: verify, kind: Apply, spec: {resources: [snapshots.yaml, verify.yaml]}}
  - {name: delete-verify, kind: Delete, spec: {resources: [verify.yaml], forceAfter: 10s}}
  - {name: source, kind: Apply, spec: {resources: [source.yaml]}}
  - {name: delete-source, kind: Delete, spec: {resources: [source.yaml], forceAfter: 10s}}

  # ---- Starting a cluster from one member, the seed
  - {name: choose-seed, kind: Set, spec: {output: seed, value: "{{ args.member }}"}}
  - {name: begin, kind: Set, spec: {output: seedRun, value: "{{ run_id }}"}}
  - {name: end, kind: Set, spec: {output: seedRun, value: ""}}
  - name: stage
    kind: Exec
    spec:
      pod: &seed "{{ cluster.pod(outputs.seed) }}"
      command: [/scripts/stage, &run "{{ outputs.seedRun }}", "m{{ outputs.seed }}", "{{ cluster.peer_url(outputs.seed) }}", "{{ args.source }}"]
      idempotent: true
  - name: switch
    kind: Exec
    spec: {pod: *seed, command: [/scripts/switch, *run, "{{ args.hadQuorum }}"], idempotent: true}
  - {name: conclude, kind: Exec, spec: {pod: *seed, command: [/scripts/conclude, *run], until: "true", every: 1s}}

plans:
  deploy:
    description: Found a cluster, or start the members on the volumes of an earlier Instance.
    phases:
      - &prepare
        name: prepare
        steps:
          - {name: user, tasks: [find-user], when: params.runAsUser is none, preflight: true, timeout: 1m}
          - {name: peer-certificate, tasks: [peer-certificate], preflight: true, timeout: 1m}
          - {name: certificates, tasks: [server-certificate, client-certificate], when: not params.tlsSecret, preflight: true, timeout: 1m}
          - {name: own-certificate, tasks: [own-certificate], when: params.tlsSecret, preflight: true, timeout: 5m}
          - {name: preflight, tasks: [preflight], preflight: true, timeout: 5m}
          - name: same-cluster
            tasks: [pass]
            when: >-
              previous is not none or first_install or not (cluster.surplus or cluster.plain_peers and params.access == "strict")
              or fail("Install with the size and access that the volumes had, and change them afterwards.")
          - {name: shared, sequential: true, tasks: [set-access, policies, service, find-pods], timeout: 1m}
      - name: start
        strategy: parallel
        steps: [{name: start, tasks: [member], forEach: survey.down(cluster.wanted), timeout: 10m}]
      - name: found
        steps:
          # Only here, and in `reset`, does a cluster start with no data.
          - name: found
            sequential: true
            tasks: [choose-seed, begin, stage, switch, conclude, end]
            when: first_install and not outputs.members
            with: {member: 0, source: nothing, hadQuorum: false}
            timeout: 10m
      - &survey
        name: survey
        steps:
          - {name: pods, tasks: [find-pods], timeout: 1m}
          - {name: reports, tasks: [report], forEach: cluster.pods(survey.running()), when: survey.running(), need: 1, itemTimeout: 20s}
          - {name: members, tasks: [list], when: survey.has_quorum(), timeout: 1m}
      - name: grow
        steps:
          # A learner gets its vote only once it has caught up, so a slow one never costs the quorum.
          - &join
            name: join
            sequential: true
            tasks: [runs, add, join, promote, list, serves]
            forEach: cluster.missing if first_install else []
            itemTimeout: 15m

  update:
    description: Scale, or restart the members one at a time with a new spec.
    phases:
      - *prepare
      # A member that is down goes first: it may be what the new spec is to mend, and nothing is lost by it.
      - &revive
        name: revive
        strategy: parallel
        steps: [{name: revive, tasks: [member], forEach: survey.down(cluster.voters), timeout: 10m}]
      - name: find-quorum
        strategy: parallel
        steps: [{name: find-quorum, tasks: [in-quorum], forEach: cluster.voters, need: 1, itemTimeout: 5m}]
      - &wait
        name: wait
        steps:
          - {name: all-answer, tasks: [answers], forEach: "cluster.voters | select('in', cluster.wanted) | list", timeout: 10m}
      - *survey
      - &resize
        name: resize
        steps:
          - &require-quorum
            name: require-quorum
            tasks: [pass]
            when: survey.has_quorum() or fail(reports.quorum_lost ~ " " ~ reports.summary(survey.all()))
          - {name: remove, sequential: true, tasks: [remove, list], forEach: cluster.surplus, timeout: 5m}
          - {name: create, sequential: true, tasks: [wipe, member], forEach: cluster.missing, timeout: 10m}
          - {<<: *join, forEach: cluster.missing}
          - name: encrypt
            sequential: true
            tasks: [encrypt, list]
            forEach: cluster.plain_peers if cluster.strict else []
            timeout: 5m
      - &roll
        name: roll
        steps:
          # The next one restarts only when this one serves again, and sees all the others.
          - name: roll
            sequential: true
            tasks: [mark, member, in-quorum, serves, unmark, connected]
            forEach: cluster.voters
            itemTimeout: 15m
      - &disarm
        name: disarm
        steps: [{name: disarm, tasks: [disarm], when: survey.has_quorum(), timeout: 1m}]

  upgrade:
    description: Restart the members one at a time with this version's scripts, and then update.
    phases:
      - name: check
        steps:
          - {name: pods, tasks: [find-pods], timeout: 1m}
          - name: require-quorum
            tasks: [pass]
            when: >-
              survey.pods_that_are(["ready"]) | length >= cluster.majority
              or fail("The quorum is lost. Bring members back, or uninstall and install this version, which can rebuild.")
      - *prepare
      - *revive
      - *wait
      - *roll
      - *survey
      - *resize
      - *roll
      - *disarm

  recovery:
    description: Replace a member that does not answer with an empty one, which the others then fill.
    inputs:
      - {name: member, description: Its number. By default the first that does not answer., type: integer, required: false, minimum: 0, maximum: 4}
    phases:
      - *survey
      - name: remove
        steps:
          - *require-quorum
          - name: require-down
            tasks: [pass]
            when: >-
              inputs.member in [none] + cluster.missing + reports.silent(survey.all())
              or fail("Only a member that is down is replaced. To replace one that answers, delete its claim and its pod. "
              ~ reports.summary(survey.all()))
          - name: remove
            sequential: true
            tasks: [remove, list]
            forEach: survey.to_replace(inputs.member)
            timeout: 2m
      - name: rejoin
        steps:
          # A pod that answers keeps its volume, and sets its data aside.
          - {name: wipe, tasks: [wipe], forEach: survey.without_data(survey.joinable()), timeout: 5m}
          - {<<: *join, forEach: survey.joinable()}

  settle:
    description: Clear up after a restore, however far it got, and bring in the pods that are not members.
    phases:
      - name: conclude
        steps:
          - {name: tidy, tasks: [delete-verify, delete-source], with: {job: rehearse, snapshot: ""}, timeout: 5m}
          - {name: conclude, tasks: [conclude], when: outputs.seedRun, timeout: 10m}
      - *survey
      - *disarm
      - name: rejoin
        steps:
          - name: remove-empty
            sequential: true
            tasks: [remove, list]
            forEach: survey.empty_voters()
            timeout: 2m
          - {name: wipe, tasks: [wipe], forEach: survey.without_data(survey.joinable()), timeout: 5m}
          - {<<: *join, name: convert, forEach: survey.with_data(survey.joinable())}
          # No pod has the old cluster's data any longer.
          - {name: publish, sequential: true, tasks: [service, end], when: outputs.seedRun, timeout: 1m}
      - *survey
      - name: grow
        steps: [{<<: *join, forEach: survey.joinable()}]

  restore:
    description: Replace the whole cluster with a snapshot.
    inputs:
      - {name: snapshot, description: The snapshot's name., pattern: &file-name "^[A-Za-z0-9][-_.A-Za-z0-9]{0,99}$"}
    finally: settle
    phases:
      - name: check
        steps:
          # It comes first, so that other plans can run while it waits.
          - name: stop
            tasks: [pass]
            approval: true
            warning: >-
              Every write since the snapshot {{ inputs.snapshot }} is lost, and so is the volume of any member
              that cannot be reached.
          - name: rehearse
            sequential: true
            tasks: [verify, delete-verify, source]
            with: {job: rehearse, snapshot: "{{ inputs.snapshot }}"}
            timeout: &snapshot-timeout "{{ params.snapshotTimeout }}"
      - *survey
      - name: stage
        steps:
          - &choose-seed {name: choose-seed, sequential: true, tasks: [choose-seed, begin], with: {member: "{{ survey.best_seed() }}"}}
          - &make-room {name: make-room, tasks: [wipe], forEach: "survey.without_data([outputs.seed])", timeout: 5m}
          - name: stage
            tasks: [stage]
            with: {source: "https://{{ cluster.base }}-restore.{{ namespace }}.svc:2379"}
            timeout: *snapshot-timeout
      - &switch
        name: switch
        steps:
          # Without a quorum the old members cannot be removed. If they come back, clients must not find them.
          - {name: fence, tasks: [service], when: not survey.has_quorum(), with: {only: "{{ outputs.seed }}"}, timeout: 1m}
          - {name: switch, tasks: [switch], with: {hadQuorum: "{{ survey.has_quorum() }}"}, retries: 4, timeout: 2m}
          - {name: start, tasks: [conclude], timeout: 10m}

  rebuild:
    description: After a lost quorum, make a new cluster from the data of one member.
    inputs:
      - {name: member, description: Its number. By default the one with the latest revision., type: integer, required: false, minimum: 0, maximum: 4}
    finally: settle
    phases:
      - name: approve
        steps:
          - name: approve
            tasks: [pass]
            approval: true
            warning: >-
              Acknowledged writes that had not reached the survivor are lost, and the volumes of the members
              that cannot be reached are deleted. If those members can come back, wait for them instead.
      - *survey
      - name: stage
        steps:
          - name: require-no-quorum
            tasks: [pass]
            when: not survey.has_quorum() or fail("There is a quorum, so it needs no rebuild. The plan recovery replaces a member.")
          - name: require-data
            tasks: [pass]
            when: >-
              survey.survivor(inputs.member) in survey.with_data(cluster.possible)
              or fail((reports.no_data if inputs.member is none else cluster.pod(inputs.member) ~ " has no data. Name another member, or none.")
              ~ " " ~ reports.summary(survey.all()))
          - {<<: *choose-seed, with: {member: "{{ survey.survivor(inputs.member) }}"}}
          - {name: stage, tasks: [stage], with: {source: self}, retries: 2, timeout: *snapshot-timeout}
      - *switch

  reset:
    description: Replace the whole cluster with an empty one. The snapshots stay.
    finally: settle
    phases:
      - name: approve
        steps: [{name: approve, tasks: [pass], approval: true, warning: "Every key is lost, and the revision starts again at 1."}]
      - *survey
      - name: stage
        steps: [*choose-seed, *make-room, {name: stage, tasks: [stage], with: {source: nothing}, timeout: 10m}]
      - *switch

  snapshot:
    description: Save the keys to the snapshot volume.
    concurrency: shared
    inputs:
      - name: name
        description: By default `auto-` and the time. Only those count towards keepSnapshots.
        required: false
        pattern: *file-name
    phases:
      - name: snapshot
        steps:
          - {name: reports, tasks: [report-for-snapshot], forEach: cluster.pods(cluster.voters), need: 1, itemTimeout: 15s}
          - {name: require-data, tasks: [pass], when: "reports.freshest(reports.parse(outputs.snapshotReports)) is not none or fail(reports.no_data)"}
          - name: save
            sequential: true
            tasks: [snapshot-job, record-time, record-name]
            with:
              time: "{{ run_id | ulid_time }}"
              name: &snapshot-name "{{ kudo.backup_name(run_id, inputs.name) }}"
              command:
                - /scripts/save-snapshot
                - *snapshot-name
                - "{{ params.keepSnapshots | string }}"
                - "{{ cluster.host(reports.freshest(reports.parse(outputs.snapshotReports))) }}"
            timeout: *snapshot-timeout

  verify-snapshot:
    description: Restore a snapshot into a scratch server, and count its keys.
    concurrency: shared
    inputs: &which
      - {name: snapshot, description: Its name. By default the last., required: false, pattern: *file-name}
    onFailure: distrust-snapshot
    finally: end-verification
    phases:
      - name: verify
        steps:
          - name: verify
            tasks: [verify]
            with:
              job: verify
              snapshot: "{{ inputs.snapshot or outputs.lastSnapshotName | default('') or fail('No snapshot is recorded. Name one.') }}"
            timeout: *snapshot-timeout

  distrust-snapshot:
    description: Follows a failed verify-snapshot. If that was of the last snapshot, it no longer counts as one.
    concurrency: shared
    inputs: *which
    phases:
      - name: forget
        steps:
          - &forget-snapshot
            name: forget
            tasks: [record-time, record-name]
            when: not inputs.snapshot or inputs.snapshot == outputs.lastSnapshotName | default("")
            with: {time: "{{ none }}", name: "{{ none }}"}

  end-verification:
    description: Follows verify-snapshot, and frees its volumes.
    concurrency: shared
    phases:
      - name: tidy
        steps: [{name: tidy, tasks: [delete-verify], with: {job: verify, snapshot: ""}, timeout: 5m}]

  delete-snapshot:
    description: Delete a snapshot.
    concurrency: shared
    inputs:
      - {name: snapshot, description: Its name., pattern: *file-name}
    phases:
      - name: delete
        steps:
          - {name: delete, tasks: [snapshot-job], with: {command: [/scripts/delete-snapshot, "{{ inputs.snapshot }}"]}, timeout: *snapshot-timeout}
          - *forget-snapshot

  defragment:
    description: Give free space back, one member at a time, and clear the alarm of a full quota.
    phases:
      - *survey
      - name: defragment
        steps:
          - *require-quorum
          # A member answers nobody meanwhile, so all the others must.
          - {name: defragment, sequential: true, tasks: [connected, defragment], forEach: cluster.voters, itemTimeout: 1h}
      - *disarm

  record-leader:
    description: Keeps the output `leader` true. A trigger runs it.
    concurrency: shared
    inputs: [{name: pod, description: The leader's pod., default: ""}]
    phases:
      - name: record
        steps: [{name: record, tasks: [record-leader]}]
