apiVersion: kudo.dev/v1beta1
name: mariadb-company
description: MariaDB as the company runs it
operatorVersion: 2.0.0
extends: {package: ../monitored, operatorVersion: 2.0.0}

patches:
  - {template: team.yaml, target: {kind: StatefulSet}}
  - {template: team.yaml, target: {kind: Job}}

tasks:
  - {name: check-backups, kind: Apply, spec: {resources: [backups.yaml, check-backups.yaml]}}

plans:
  check-backups:
    description: Fail if there is no backup, or one is corrupt.
    concurrency: shared
    phases:
      - name: check
        steps: [{name: check, tasks: [check-backups], timeout: "{{ params.backupTimeout }}"}]
