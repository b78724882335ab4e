apiVersion: kudo.dev/v1beta1
name: mariadb
description: One MariaDB server, with TLS, generated credentials and backups
usage: |
  Clients connect to the Service NAME with the credentials in the Secret NAME, and trust the ca.crt
  of the Secret NAME-tls. A change of setting is tried on a scratch server, and then restarts the
  real one. Deleting the Instance keeps the volumes and the passwords.
url: https://mariadb.org
operatorVersion: 2.0.0
kubernetesVersion: 1.30.0
templateEngine: jinja
customResource: {kind: MariaDB, columns: [database, lastBackup]}
imports: {kudo: kudo/v2, db: _db.j2}

outputs:
  - {name: host, description: "The Service, on port 3306.", value: "{{ db.server }}.{{ namespace }}.svc"}
  - name: credentials
    description: The Secret with the keys username, password, database and rootPassword.
    value: "{{ name }}"
  - {name: access, description: Whether access is strict or open., default: strict, keep: true}
  # Version 1 kept no outputs, so data that is older than this one is inherited from it.
  - name: data
    description: "`none` until there has been data, and then `made`. From then on, an empty volume is a loss."
    default: "{{ 'none' if first_install else 'inherited' }}"
    keep: true
  - name: series
    description: The release series that the data is of.
    default: "{{ (previous.image if previous else '') | regex_find(':([0-9]+[.][0-9]+)[^/]*$') or '' }}"
    keep: true
  - {name: user, description: The pods' user id unless runAsUser is set., default: 999}
  - {name: lastBackup, description: When the last good backup began., keep: true}
  - {name: lastBackupName, description: Its name., keep: true}

probes:
  - name: problem
    <<: &in-agent {pod: "{{ db.pod }}", container: agent}
    command: [/scripts/dbctl, problem]
    every: 5s
    timeout: 10s
  - {name: certificate, <<: *in-agent, command: [/scripts/dbctl, certificate], every: 15s, timeout: 10s}

checks:
  - name: takes-writes
    ok: probes.problem[db.pod] == ""
    message: "{{ probes.problem[db.pod] or db.pod ~ ' is not running, or cannot be reached.' }}"
  - name: backed-up
    ok: not params.maxBackupAge or (outputs.lastBackup is defined and not older_than(outputs.lastBackup, params.maxBackupAge))
    message: There is no good backup from the last {{ params.maxBackupAge }}. Run the plan backup.

triggers:
  - {name: renewed, when: "probes.certificate[db.pod] == 'changed'", plan: reload-certificate, cooldown: 10s}
  - name: first-backup
    when: params.maxBackupAge != "" and outputs.lastBackup is not defined and checks["takes-writes"]
    plan: backup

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
  - name: certificate
    kind: Certificate
    spec:
      secret: "{{ db.issued_tls }}"
      dnsNames:
        - "{{ db.server }}.{{ namespace }}.svc"
        - "{{ db.server }}.{{ namespace }}.svc.cluster.local"
        - "{{ db.server }}.{{ namespace }}"
        - "{{ db.server }}"
  # The agent and the Jobs know each other by this. The agent reads it only when its pod starts.
  - name: agent-certificate
    kind: Certificate
    spec: {secret: "{{ db.agent }}-tls", dnsNames: [agent], duration: 87600h}

  - {name: scripts, kind: Apply, spec: {resources: [scripts.yaml]}}
  - {name: preflight, kind: Apply, spec: {resources: [preflight.yaml]}}
  - {name: secret, kind: Apply, spec: {resources: [secret.yaml]}}
  - {name: server, kind: Apply, spec: {resources: [network-policy.yaml, services.yaml, server.yaml]}}
  - {name: job, kind: Apply, spec: {resources: [backups.yaml, job.yaml]}}

  - {name: initialize, kind: Exec, spec: {<<: *in-agent, command: [/scripts/dbctl, initialize], idempotent: true}}
  - {name: has-started, kind: Exec, spec: {<<: *in-agent, command: [/scripts/dbctl, ping], until: "true"}}
  - name: accounts
    kind: Exec
    spec: {<<: *in-agent, command: [/scripts/dbctl, accounts], stdin: "{% include 'accounts.sql' %}", idempotent: true}
  - {name: reload, kind: Exec, spec: {<<: *in-agent, command: [/scripts/dbctl, reload], idempotent: true}}

  - {name: note-access, kind: Set, spec: {output: access, value: "{{ args.access }}"}}
  - {name: note-data, kind: Set, spec: {output: data, value: made}}
  - name: note-series
    kind: Exec
    spec: {<<: *in-agent, command: [/scripts/dbctl, series], output: series, idempotent: true}
  - {name: note-backup-time, kind: Set, spec: {output: lastBackup, value: "{{ args.time }}"}}
  - {name: note-backup-name, kind: Set, spec: {output: lastBackupName, value: "{{ args.name }}"}}

plans:
  deploy:
    description: Install the server, or restart it with what has changed.
    phases:
      - name: prepare
        steps:
          - {name: user, tasks: [find-user], when: params.runAsUser is none}
          # The clients of version 1 may speak no TLS, or log in as root.
          - name: stay-open
            tasks: [note-access]
            with: {access: open}
            when: outputs.data == "inherited" and (previous is not none or not params.startAfresh)
            preflight: true
          - {name: certificate, tasks: [certificate], when: "params.tlsSecret in ('', db.issued_tls)", preflight: true}
          - {name: scripts, tasks: [scripts, agent-certificate], preflight: true}
          # With one server, a restart that fails is an outage. So a scratch server goes first.
          - {name: preflight, tasks: [preflight], preflight: true, timeout: 10m}
      - name: server
        steps:
          # Crash recovery, or an upgrade to another series, can take long.
          - {name: server, tasks: [secret, server], timeout: 2h}
          # Only this step makes an empty database. The server itself never takes a lost volume for a new one.
          - {name: initialize, tasks: [initialize], when: outputs.data == "none" or db.starts_afresh(), timeout: 10m}
          - {name: record, tasks: [note-data, note-series, note-access], with: {access: "{{ db.access() }}"}, timeout: 5m}
          - &accounts {name: accounts, tasks: [has-started, accounts], sequential: true, timeout: 30m}

  accounts:
    description: Set the passwords, with no restart.
    phases:
      - name: accounts
        steps: [{name: secret, tasks: [secret]}, *accounts]

  reload-certificate:
    description: Have the server use its renewed certificate, with no restart.
    concurrency: shared
    phases:
      - name: reload
        steps: [{name: reload, tasks: [reload], timeout: 1m}]

  backup:
    description: Copy the whole server to the backup volume.
    concurrency: shared
    inputs:
      - name: name
        description: By default `auto-` and the time. Only those count towards keepBackups.
        required: false
        pattern: &file-name ^[A-Za-z0-9][-_.A-Za-z0-9]{0,99}$
    phases:
      - name: backup
        steps:
          - name: dump
            tasks: [job]
            with: {script: backup.sh, backup: "{{ kudo.backup_name(run_id, inputs.name) }}"}
            timeout: &backup-timeout "{{ params.backupTimeout }}"
          - name: record
            tasks: [note-backup-name, note-backup-time]
            with: {name: "{{ kudo.backup_name(run_id, inputs.name) }}", time: "{{ run_id | ulid_time }}"}

  # The data is replaced by one rename at the Job's end, so there is nothing to undo if this stops.
  restore:
    description: Replace all the data with a backup.
    inputs: [&backup {name: backup, description: The backup's name., pattern: *file-name}]
    phases:
      - name: restore
        steps:
          - name: restore
            tasks: [job]
            with: {script: restore.sh, backup: "{{ inputs.backup }}"}
            approval: true
            warning: All that was written after the backup {{ inputs.backup }} will be lost.
            timeout: *backup-timeout
          - *accounts

  verify-backup:
    description: Restore a backup into a scratch server, and check every table.
    concurrency: shared
    inputs: [&any-backup {<<: *backup, description: The backup's name. By default the last., required: false}]
    onFailure: forget-backup
    phases:
      - name: verify
        steps:
          - name: verify
            tasks: [job]
            with: {script: verify.sh, backup: "{{ inputs.backup or db.last_backup() }}", scratch: true}
            timeout: *backup-timeout

  delete-backup:
    description: Delete a backup.
    concurrency: shared
    inputs: [*backup]
    phases:
      - name: delete
        steps:
          - name: delete
            tasks: [job]
            with: {script: delete.sh, backup: "{{ inputs.backup }}"}
            timeout: *backup-timeout
          - &forget
            name: forget
            tasks: [note-backup-time, note-backup-name]
            with: {time: null, name: null}
            when: not inputs.backup or inputs.backup == outputs.lastBackupName | default("")

  forget-backup:
    description: Stop counting a backup as the last good one. It follows a failed verify-backup.
    concurrency: shared
    inputs: [*any-backup]
    phases: [{name: forget, steps: [*forget]}]
