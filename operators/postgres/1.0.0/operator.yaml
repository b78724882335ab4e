apiVersion: kudo.dev/v1beta1
name: postgres
description: PostgreSQL with streaming replicas, declared users and databases, and backups
usage: |
  Declare `users` and `databases`. Each user gets the Secret NAME-user-USER, with the keys
  username, password, host and port. Write through the Service NAME-rw and read through NAME-ro.
  There is no automatic failover. Deleting it keeps the volumes and the passwords.
url: https://www.postgresql.org
operatorVersion: 1.0.0
kubernetesVersion: 1.30.0
templateEngine: jinja
customResource:
  kind: Postgres
  columns: [replicas]
  scale: {parameter: replicas, selector: {app: postgres, role: replica}}

outputs:
  - name: host
    description: The Service of the primary, on port 5432.
    value: "{% from '_cluster.j2' import service %}{{ service.rw }}.{{ namespace }}.svc"
  - name: readHost
    description: The Service of the replicas.
    value: "{% from '_cluster.j2' import service %}{{ service.ro }}.{{ namespace }}.svc"
  - name: credentials
    description: The Secret of each user, with the keys username, password, host and port.
    value: "{% from '_cluster.j2' import secrets %}{{ secrets }}"
  - {name: primary, description: The number of the member that takes writes., default: "0", keep: true}
  - {name: major, description: The major version that the data is of., default: "", keep: true}
  - {name: restartedFor, description: The last run whose settings needed a restart., default: "0"}

tasks:
  - {name: preflight, kind: Apply, spec: {resources: [preflight.yaml]}}
  - {name: shared, kind: Apply, spec: {resources: [secrets.yaml, config.yaml, services.yaml]}}
  - {name: member, kind: Apply, spec: {resources: [member.yaml]}}
  - {name: wipe, kind: Delete, spec: {resources: [wipe.yaml]}}
  - {name: secrets, kind: Apply, spec: {resources: [secrets.yaml]}}
  - {name: backup, kind: Apply, spec: {resources: [backups.yaml, backup.yaml]}}
  - {name: restore, kind: Apply, spec: {resources: [backups.yaml, restore.yaml]}}
  - name: reload
    kind: Exec
    spec:
      pod: &each "{% from '_cluster.j2' import pod %}{{ pod(item) }}"
      command: [sh, -ec, "cat > /tmp/postgresql.conf; pg_ctl reload"]
      stdin: "{% include 'postgresql.conf.j2' %}"
      idempotent: true
  - name: promote
    kind: Exec
    spec:
      pod: &primary "{% from '_cluster.j2' import pod %}{{ pod(outputs.primary | int) }}"
      command: &psql [psql, -XqAt, -v, ON_ERROR_STOP=1]
      stdin: |
        SELECT pg_promote(true, 3600) WHERE pg_is_in_recovery() \g /dev/null
        SELECT current_setting('server_version_num')::int / 10000;
      output: major
      idempotent: true
  - name: accounts
    kind: Exec
    spec: {pod: *primary, command: *psql, stdin: "{% include 'accounts.sql.j2' %}", idempotent: true}
  - name: find-restarts
    kind: Exec
    spec:
      pod: *primary
      command: *psql
      stdin: |
        SELECT pg_reload_conf(), pg_sleep(1) \g /dev/null
        SELECT coalesce(max({{ run }}), {{ outputs.restartedFor | int }})
          FROM pg_settings WHERE pending_restart;
      output: restartedFor
      idempotent: true
  # A replica that restarted any sooner would have to keep the higher limit.
  - name: knows-limits
    kind: Exec
    spec:
      pod: *each
      command: [sh, -e]
      stdin: |
        {% from '_cluster.j2' import primary_first %}{% include 'limits.sh.j2' %}
        while {{ primary_first }} && [ "$(limits)" ]; do sleep 0.2; done
      idempotent: true
  - name: is-streaming
    kind: Exec
    spec:
      pod: *each
      command: *psql
      stdin: |
        DO $$ BEGIN
          WHILE NOT EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming') LOOP
            PERFORM pg_sleep(0.2), pg_stat_clear_snapshot();
          END LOOP;
        END $$;
      idempotent: true
  # It asks the old primary afresh, so that a retry cannot act on what was true before.
  - name: catch-up
    kind: Exec
    spec:
      pod: *primary
      command: *psql
      stdin: |
        {% from '_cluster.j2' import pod, service %}
        DO $$ BEGIN
          ASSERT pg_is_in_recovery(), 'The primary takes writes again. Start a new switchover.';
        END $$;
        SELECT pg_last_wal_replay_lsn() AS last_write \gset
        \connect "host={{ pod(inputs.to) }}.{{ service.members }} user=postgres"
        SET kudo.last_write = :'last_write';
        DO $$ BEGIN
          WHILE (pg_last_wal_replay_lsn() >= current_setting('kudo.last_write')::pg_lsn) IS NOT TRUE LOOP
            PERFORM pg_sleep(0.2);
          END LOOP;
        END $$;
        SELECT {{ inputs.to }};
      output: primary
      idempotent: true

plans:
  deploy:
    description: Install, scale, reconfigure or upgrade, one member at a time.
    phases:
      - name: members
        steps:
          - &preflight {name: preflight, tasks: [preflight]}
          # The volume of a member that was once removed may be too old to catch up.
          - name: wipe
            tasks: [wipe]
            forEach: range((previous or params).replicas + 1, params.replicas + 1)
            when: item != outputs.primary | int
          - {name: shared, tasks: [shared]}
          - name: start
            tasks: [member]
            forEach: &in-order "{% from '_cluster.j2' import in_order %}{{ in_order }}"
          - &promote {name: promote, tasks: [promote]}
      - name: settings
        steps:
          - &reload {name: reload, tasks: [reload], forEach: range(params.replicas + 1)}
          - {name: find-restarts, tasks: [find-restarts], when: previous is not none}
          - {name: restart, tasks: [knows-limits, member], sequential: true, forEach: *in-order}
      - name: finish
        steps:
          - {name: seal, tasks: [shared]}
          - &accounts {name: accounts, tasks: [accounts]}
          - &streaming
            name: streaming
            tasks: [is-streaming]
            forEach: range(params.replicas + 1)
            when: item != outputs.primary | int
            timeout: 10m

  accounts:
    description: Bring the users and databases into line.
    phases:
      - name: accounts
        steps: [{name: secrets, tasks: [secrets]}, *accounts]

  # Until `catch-up` records the new primary, a failure brings back the old one.
  switchover:
    description: Make another member the primary, losing no write.
    inputs:
      - {name: to, type: integer, minimum: 0, description: The number of the member.}
    onFailure: settle
    phases:
      - name: hand-over
        steps:
          - *preflight
          - name: check
            tasks: [is-streaming]
            forEach: >-
              [inputs.to] if inputs.to != outputs.primary | int and inputs.to <= params.replicas
              else fail("member " ~ inputs.to ~ " is not a replica. Choose one that is.")
            timeout: 1m
          - {name: demote, tasks: [member], forEach: "[outputs.primary | int]", timeout: 10m}
          - {name: catch-up, tasks: [catch-up], timeout: 10m}
      - &take-over
        name: take-over
        steps:
          - {name: point, tasks: [shared]}
          - {name: primary, tasks: [member], forEach: "[outputs.primary | int]"}
          - *promote
          - *reload
          - *streaming

  settle:
    description: Make the recorded primary take writes, and the others follow it.
    phases: [{name: check, steps: [*preflight]}, *take-over]

  backup:
    description: Dump every database to the backup volume.
    inputs:
      - name: name
        description: By default `auto-` and the time. Only those count towards keepBackups.
        required: false
        pattern: ^[A-Za-z0-9][-_.A-Za-z0-9]{0,99}$
    phases:
      - name: backup
        steps: [{name: dump, tasks: [backup]}]

  restore:
    description: Replace each database that a backup holds.
    inputs:
      - name: backup
        description: The backup's name.
        pattern: ^[A-Za-z0-9][-_.A-Za-z0-9]{0,99}$
    phases:
      - name: restore
        steps: [{name: restore, tasks: [restore], approval: true}, *accounts]
