apiVersion: kudo.dev/v1beta1
name: valkey
description: Valkey, as one persistent primary with read replicas
usage: |
  Write to NAME-primary:6379 and read from NAME-replicas:6379, with the password in the Secret
  NAME. There is no failover: while the primary restarts, writes fail.
url: https://valkey.io
operatorVersion: 1.1.1
appVersion: 8.1.1
kubernetesVersion: 1.27.0
templateEngine: jinja

tasks:
  - name: settings
    kind: Apply
    spec:
      resources: [secret.yaml, config.yaml, services.yaml]
  - name: primary
    kind: Apply
    spec:
      resources: [primary.yaml]
  - name: replicas
    kind: Apply
    spec:
      resources: [replicas.yaml]
  - name: exporter
    kind: Toggle
    spec:
      parameter: metrics
      resources: [exporter.yaml]
  - name: check
    kind: Apply
    spec:
      resources: [check.yaml]
  - name: snapshot
    kind: Apply
    spec:
      resources: [snapshot.yaml]

plans:
  # Also runs when a parameter with no trigger changes, since there is no `update` plan.
  deploy:
    strategy: serial
    phases:
      - name: primary
        strategy: serial
        steps:
          - {name: settings, tasks: [settings]}
          - {name: server, tasks: [primary]}
      - name: followers
        strategy: parallel
        steps:
          - {name: replicas, tasks: [replicas]}
          - {name: exporter, tasks: [exporter]}
      - name: verify
        steps:
          - {name: check, tasks: [check]}

  scale:
    phases:
      - name: followers
        steps:
          - {name: replicas, tasks: [replicas]}
          - {name: check, tasks: [check]}

  # A newer server reads an older one's data, but not the other way round. So replicas go first.
  upgrade:
    phases:
      - name: safeguard
        steps:
          - {name: snapshot, tasks: [snapshot]}
          - {name: settings, tasks: [settings]}
      - name: followers
        strategy: parallel
        steps:
          - {name: replicas, tasks: [replicas]}
          - {name: exporter, tasks: [exporter]}
      - name: primary
        steps:
          - {name: server, tasks: [primary]}
          - {name: check, tasks: [check]}
