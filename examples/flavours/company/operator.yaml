apiVersion: kudo.dev/v1beta1
name: mariadb-company
description: MariaDB as the company runs it
operatorVersion: 1.0.0
extends: {package: ../monitored, operatorVersion: 1.0.0}

patches:
  - {template: team.yaml, target: {kind: StatefulSet}}
  - {template: team.yaml, target: {kind: Job}}

tasks:
  - {name: network-policy, kind: Apply, spec: {resources: [network-policy.yaml]}}
  - {name: check-backups, kind: Apply, spec: {resources: [backups.yaml, check-backups.yaml]}}

insert:
  - plan: deploy
    before: server
    steps: [{name: network-policy, tasks: [network-policy]}]

plans:
  check-backups:
    description: Fail if there is no backup, or one is corrupt.
    phases:
      - name: check
        steps: [{name: check, tasks: [check-backups]}]
