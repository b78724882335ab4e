apiVersion: kudo.dev/v1beta1
name: postgres
description: PostgreSQL with streaming replicas, TLS, declared users and databases, and backups
usage: |
  Declare `users` and `databases`. Each user gets the Secret NAME-user-USER, with the keys
  username, password, host and port. Write through the Service NAME-rw and read through NAME-ro.
  There is no automatic failover. Deleting it keeps the volumes and the passwords.
url: https://www.postgresql.org
operatorVersion: 2.0.0
kubernetesVersion: 1.30.0
templateEngine: jinja
imports: {kudo: kudo/v2, cluster: _cluster.j2, config: _config.j2, health: _health.j2}
customResource:
  kind: Postgres
  columns: [replicas, primary, lastBackup]
  scale: {parameter: replicas, selector: {app: postgres}}

validations:
  - ok: params.databases | selectattr("owner", "defined") | map(attribute="owner") | reject("in", cluster.users) | list == []
    message: The owner of a database is not in `users`. Add it, or name another.
  - ok: params.users | select("regex_match", "^(pg_|public$|none$)") | list == []
    message: PostgreSQL reserves the user names public and none, and those that start with pg_. Choose another.

outputs:
  - {name: host, description: "The Service of the primary, on port 5432.", value: "{{ cluster.service.rw }}.{{ namespace }}.svc"}
  - {name: readHost, description: The Service of the replicas., value: "{{ cluster.service.ro }}.{{ namespace }}.svc"}
  - name: credentials
    description: The Secret of each user, with the keys username, password, host and port.
    value: "{{ cluster.secrets() }}"
  - {name: primary, description: The number of the member that takes writes., default: "0", keep: true}
  - {name: major, description: The major version that the data is of., default: "", keep: true}
  - {name: system, description: The system identifier of the data., default: "", keep: true}
  # Only data from 1.x has a major version before these defaults are taken.
  - {name: access, description: What an unset `access` means., default: "{{ 'open' if outputs.major else 'strict' }}", keep: true}
  - name: salts
    description: What each user's password is derived from, besides the seed.
    default: "{{ cluster.salts({}, '', previous or params) }}"
    keep: true
  - {name: user, description: What an unset `runAsUser` means., default: 999}
  - {name: lastBackup, description: When the last good backup began., default: "", keep: true}
  - {name: lastBackupName, description: The name of that backup., default: "", keep: true}

probes:
  - name: problem
    selector: {app: postgres}
    command: [sh, /scripts/problem.sh, "{{ cluster.primary() }}"]
    every: 5s
    timeout: 10s
  - name: certificate
    selector: {app: postgres}
    command: [sh, -c, cmp -s /tls/tls.crt /tmp/loaded.crt || echo renewed]
    every: 20s

checks:
  - {name: writable, ok: not health.problem(cluster.primary()), message: "{{ health.explain([cluster.primary()]) }}"}
  - {name: replicated, ok: not health.ailing_replicas(), for: 10s, message: "{{ health.explain(health.ailing_replicas()) }}"}
  - name: backed-up
    ok: not params.maxBackupAge or outputs.lastBackup and not older_than(outputs.lastBackup, params.maxBackupAge)
    message: There is no good backup from the last {{ params.maxBackupAge }}. Run the plan `backup`.

triggers:
  # This also finishes or undoes a switchover that has failed or been cancelled.
  - name: out-of-place
    when: health.no_primary() or checks.writable and health.replicas_that("stray", "lost")
    plan: rejoin
    cooldown: 5s
  # An invalid spec can pause an update after it has demoted the primary. This ends that outage.
  - {name: no-primary, when: health.no_primary(), for: 90s, plan: settle}
  - name: primary-leaving
    when: health.replicas_that("primary-leaving")
    plan: switchover
    inputs: {to: "{{ health.replicas_that('primary-leaving')[0] }}"}
    cooldown: 10s
  - {name: certificate-renewed, when: "'renewed' in probes.certificate.values()", plan: reload-certificate, cooldown: 5s}
  - {name: no-backup, when: params.maxBackupAge and not outputs.lastBackup and checks.writable, plan: backup}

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
  - {name: certificate, kind: Certificate, spec: {secret: "{{ cluster.own_certificate }}", dnsNames: "{{ cluster.dns_names() }}"}}
  - {name: has-certificate, kind: Wait, spec: {apiVersion: v1, kind: Secret, name: "{{ params.tlsSecret or cluster.own_certificate }}"}}
  - {name: preflight, kind: Apply, spec: {resources: [preflight.yaml]}}
  - {name: shared, kind: Apply, spec: {resources: [config.yaml, policies.yaml]}}
  - {name: point, kind: Apply, spec: {resources: [primary.yaml]}}

  # Members
  - {name: member, kind: Apply, spec: {resources: [member.yaml]}}
  - {name: wipe, kind: Delete, spec: {resources: [wipe.yaml], forceAfter: 30s}}
  - name: is-primary-up
    kind: Get
    spec: &of-primary
      apiVersion: apps/v1
      kind: StatefulSet
      name: "{{ cluster.member(cluster.primary()) }}"
      value: self.status.readyReplicas == 1
      default: false
      output: primaryIsUp
  - name: is-primary-current
    kind: Get
    spec: {<<: *of-primary, value: self.status.updatedReplicas == 1, output: primaryIsCurrent}
  - name: configure
    kind: Exec
    spec:
      pod: &each "{{ cluster.pod(item) }}"
      # The pods of 1.x have no scripts, and get their settings when they are replaced.
      command: [sh, -c, 'test ! -d /scripts || exec sh /scripts/configure.sh "$@"', sh, "{{ config.postgresql() }}", "{{ config.hba() }}", "{{ config.service() }}"]
      output: pendingRestart
      until: "true"
  - name: restart
    kind: Exec
    spec:
      pod: *each
      command: [sh, /scripts/restart.sh]
      until: not result or not args.last | default(false)
  - name: follow
    kind: Exec
    spec:
      pod: *each
      command: &follow [sh, /scripts/follow.sh, "{{ cluster.primary() }}"]
      idempotent: true
      whileTerminating: true
  - {name: follows, kind: Exec, spec: {pod: *each, command: *follow, until: not result}}
  - name: reload-certificate
    kind: Exec
    spec: {pod: *each, command: [sh, -ec, ". /scripts/common.sh; reload"], idempotent: true}

  # The primary
  - name: promote
    kind: Exec
    spec:
      <<: &psql
        pod: &primary "{{ cluster.primary_pod() }}"
        command: [env, "PGOPTIONS={{ config.admin_options }}", psql, -XqAt, -v, ON_ERROR_STOP=1, -v, VERBOSITY=terse]
        idempotent: true
      stdin: "{% include 'sql/promote.sql' %}"
      until: "true"
  - {name: find-major, kind: Exec, spec: {<<: *psql, stdin: "SELECT current_setting('server_version_num')::int / 10000", output: major}}
  - {name: find-system, kind: Exec, spec: {<<: *psql, stdin: SELECT system_identifier FROM pg_control_system(), output: system}}
  - {name: checkpoint, kind: Exec, spec: {<<: *psql, stdin: CHECKPOINT, whileTerminating: true}}
  - {name: choose, kind: Set, spec: {output: successor, value: "{{ args.member }}"}}
  - name: is-close-behind
    kind: Exec
    spec:
      pod: &successor "{{ cluster.pod(outputs.successor) }}"
      command: [sh, /scripts/caught-up.sh, running]
      until: "true"
  - name: demote
    kind: Exec
    spec:
      pod: *primary
      command: [sh, -ec, "{% include 'member/demote.sh' %}"]
      until: "true"
      every: 500ms
      whileTerminating: true
  # One command both compares and records, so that a retry cannot act on what was true before.
  - name: take-over
    kind: Exec
    spec: {pod: *successor, command: [sh, /scripts/caught-up.sh, demoted], until: "true", every: 500ms, output: primary}

  # Accounts
  - {name: salts, kind: Set, spec: {output: salts, value: "{{ cluster.salts(outputs.salts, run_id[:10], params) }}"}}
  - name: is-user
    kind: Exec
    spec: {<<: *psql, stdin: "DO $$ BEGIN ASSERT {{ inputs.user in cluster.users }}, 'That user is not in `users`.'; END $$"}
  - {name: new-salt, kind: Set, spec: {output: salts, value: "{{ dict(outputs.salts, **{inputs.user: run_id[:10]}) }}"}}
  - name: accounts
    kind: Exec
    spec:
      <<: *psql
      # Without the filter, an error would drown in the prompts for passwords.
      command:
        - bash
        - -c
        - set -o pipefail; PGOPTIONS=$0 psql -XqAt -v ON_ERROR_STOP=1 -v VERBOSITY=terse 2>&1 > /dev/null | sed '/^Enter /d' >&2
        - "{{ config.admin_options }}"
      stdin: "{% include 'sql/accounts.sql' %}"
  - {name: secrets, kind: Apply, spec: {resources: [secrets.yaml]}}

  # Backups
  # Old data must not push good backups out, which a backup with a name cannot.
  - name: rank
    kind: Exec
    spec: {pod: *each, command: [sh, /scripts/rank.sh, "{{ not not inputs.name }}"], output: ranks, idempotent: true}
  - {name: backup, kind: Apply, spec: {resources: [backup-volume.yaml, backup.yaml]}}
  - {name: restore, kind: Apply, spec: {resources: [backup-volume.yaml, restore.yaml]}}
  - {name: free-scratch, kind: Delete, spec: {resources: [restore.yaml]}}
  - {name: delete-backup, kind: Apply, spec: {resources: [backup-volume.yaml, delete-backup.yaml]}}
  - {name: record-time, kind: Set, spec: {output: lastBackup, value: "{{ args.time }}"}}
  - {name: record-name, kind: Set, spec: {output: lastBackupName, value: "{{ args.name }}"}}
  - name: admit-superuser
    kind: Exec
    spec:
      pod: *primary
      command: [sh, -ec, "sed -i '1i hostssl all postgres all scram-sha-256 # restore' /tmp/pg_hba.conf; pg_ctl reload"]
      idempotent: true
  - name: bar-superuser
    kind: Exec
    spec:
      pod: *primary
      command: [sh, -ec, "sed -i '/# restore$/d' /tmp/pg_hba.conf; pg_ctl reload"]
      idempotent: true
  - {name: tidy, kind: Exec, spec: {<<: *psql, stdin: "{% include 'sql/tidy.sql' %}"}}

plans:
  deploy:
    description: Install, scale, reconfigure or upgrade, one member at a time and the primary last.
    phases:
      - name: prepare
        steps:
          - {name: user, tasks: [find-user], when: params.runAsUser is none}
          - {name: certificate, tasks: [certificate], when: not params.tlsSecret, preflight: true}
          - {name: preflight, tasks: [has-certificate, preflight], sequential: true, timeout: 10m, preflight: true}
          # A member that was once removed must not come back with what it had then.
          - name: wipe
            tasks: [wipe]
            forEach: range((previous or params).replicas + 1, params.replicas + 1)
            when: item != cluster.primary()
          - {name: shared, tasks: [shared, point, is-primary-up], with: {installing: "{{ previous is none }}"}}
      - name: primary
        steps:
          # A primary that is down, or whose volume is full, needs this very change before it can do more.
          - name: start
            tasks: [member]
            forEach: &the-primary "[cluster.primary()]"
            when: not outputs.primaryIsUp or params.storage != (previous or params).storage
            with: {hold: "{{ outputs.primaryIsUp }}"}
          - {name: promote, tasks: [promote], timeout: 10m}
          - {name: identify, tasks: [find-major, find-system, point], sequential: true}
          - &accounts {name: accounts, tasks: [salts, accounts, secrets], sequential: true, timeout: 10m}
      # The settings may be what a replica needs in order to follow again, so they go to all at once.
      - name: reload
        strategy: parallel
        steps: [{name: reload, tasks: [configure], forEach: cluster.members, need: 1, itemTimeout: 1m}]
      - name: replicas
        steps:
          - &replace {name: replace, tasks: [member, follows], forEach: cluster.replicas()}
          - &reconfigure {name: reconfigure, tasks: [configure, restart, follows], sequential: true, forEach: cluster.replicas()}
      # If the primary must restart, it first hands over to a replica that has done so.
      - name: plan-restart
        steps:
          - name: hold
            tasks: [member, is-primary-current]
            sequential: true
            forEach: *the-primary
            with: {hold: true}
          - {name: compare, tasks: [configure], forEach: *the-primary, when: outputs.primaryIsCurrent}
          - name: choose
            tasks: [choose]
            with: {member: "{{ cluster.replicas()[0] if params.replicas and (not outputs.primaryIsCurrent or outputs.pendingRestart) else -1 }}"}
      - &hand-over
        name: hand-over
        steps:
          - {name: checkpoint, tasks: [checkpoint], when: &chosen outputs.successor >= 0, timeout: 10m}
          - {name: close-behind, tasks: [is-close-behind], when: *chosen, timeout: 30s}
          # Nobody takes writes from here until `promote`.
          - {name: demote, tasks: [demote], when: *chosen, timeout: 30s}
          - {name: take-over, tasks: [take-over], when: *chosen, timeout: 15s}
      # The Services move first, so that a member which takes writes is also the one that clients reach.
      - &promote
        name: promote
        steps:
          - {name: point, tasks: [point]}
          - {name: promote, tasks: [promote], timeout: 2m}
      - name: follow
        strategy: parallel
        steps:
          - {<<: &tell {name: follow, tasks: [follow], forEach: cluster.members, need: 1, itemTimeout: 1m}, when: *chosen}
      - name: finish
        steps:
          - {name: primary, tasks: [member, configure, restart, follows], sequential: true, forEach: *the-primary}
          - *replace
          - {<<: *reconfigure, with: {last: true}}

  switchover:
    description: Make another member the primary, losing no write.
    inputs: [{name: to, type: integer, minimum: 0, description: The number of the member.}]
    phases:
      - name: choose
        steps: [{name: choose, tasks: [choose], with: {member: "{{ cluster.replica(inputs.to) }}"}}]
      - *hand-over
      - *promote
      - &follow {name: follow, strategy: parallel, steps: [*tell]}

  rejoin:
    description: Make the recorded primary take writes and the others follow it, as a new clone if need be.
    phases: [*promote, *follow]

  settle:
    description: The same as rejoin, but it interrupts the plan that is running.
    concurrency: preempt
    timeout: 3m
    phases: [*promote, *follow]

  rebuild:
    description: Delete a replica's volume, and clone it again on any node.
    inputs: [{name: member, type: integer, minimum: 0, description: The number of the replica.}]
    phases:
      - name: rebuild
        steps:
          # This shows that the primary works, before a copy of its data goes.
          - {name: check, tasks: [checkpoint], timeout: 2m}
          - {name: rebuild, tasks: [wipe, member, follows], sequential: true, forEach: "[cluster.replica(inputs.member)]"}

  reload-certificate:
    description: Make the members use the certificate that they have been given.
    concurrency: shared
    phases:
      - name: reload
        strategy: parallel
        steps: [{name: reload, tasks: [reload-certificate], forEach: cluster.members, need: 1, itemTimeout: 10s}]

  accounts:
    description: Bring the users and databases into line.
    phases: [{name: accounts, steps: [*accounts]}]

  rotate-password:
    description: Give one user a new password.
    inputs: [{name: user, description: "One of `users`, or postgres."}]
    finally: accounts    # If this is cancelled halfway, the Secret and the server still come to agree.
    phases:
      - name: rotate
        steps: [{name: rotate, tasks: [is-user, new-salt], sequential: true, timeout: 2m}, *accounts]

  backup:
    description: Dump every database and role to the backup volume.
    concurrency: shared
    inputs:
      - name: name
        description: By default `auto-` and the time. Only those count towards keepBackups.
        required: false
        pattern: &backup-name ^[A-Za-z0-9][-_.A-Za-z0-9]{0,99}$
    phases:
      - name: backup
        steps:
          - {name: rank, tasks: [rank], forEach: cluster.members, need: 1, itemTimeout: 15s}
          - {name: dump, tasks: [backup], timeout: &backup-timeout "{{ params.backupTimeout }}"}
          - name: record
            tasks: [record-name, record-time]
            with: {name: "{{ kudo.backup_name(run_id, inputs.name) }}", time: "{{ run_id | ulid_time }}"}

  verify-backup:
    description: Restore a backup into a scratch server, which shows that it is good.
    concurrency: shared
    inputs: &any-backup [{name: backup, description: By default the last one., required: false, pattern: *backup-name}]
    onFailure: forget-backup
    phases:
      - name: verify
        steps:
          - {name: verify, tasks: [restore, free-scratch], sequential: true, with: {live: false}, timeout: *backup-timeout}

  forget-backup:
    description: Stop counting a backup as the last good one.
    concurrency: shared
    inputs: *any-backup
    phases:
      - name: forget
        steps:
          - &forget
            name: forget
            tasks: [record-time, record-name]
            when: inputs.backup in (none, "", outputs.lastBackupName)
            with: {name: "", time: ""}

  delete-backup:
    description: Delete a backup.
    concurrency: shared
    inputs: &one-backup [{name: backup, description: The backup's name., pattern: *backup-name}]
    phases:
      - name: delete
        steps: [{name: delete, tasks: [delete-backup], timeout: *backup-timeout}, *forget]

  restore:
    description: Replace each database that a backup holds, all at once or not at all.
    inputs: *one-backup
    finally: finish-restore
    phases:
      - name: restore
        steps:
          - name: restore
            tasks: [admit-superuser, restore]
            sequential: true
            with: {live: true}
            approval: true
            warning: Each database in the backup {{ inputs.backup }} will lose all that has been written to it since.
            timeout: *backup-timeout

  finish-restore:
    description: Remove what a restore has left, however it ended.
    phases:
      - name: tidy
        steps: [{name: tidy, tasks: [bar-superuser, tidy], sequential: true, timeout: 10m}, *accounts]
