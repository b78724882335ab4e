apiVersion: kudo.dev/v1beta1
name: guestbook-with-backup
operatorVersion: 1.0.0
description: The guestbook chart, with a backup on request and before each upgrade
extends: {package: ../guestbook}
tasks:
  - {name: backup, kind: Apply, spec: {resources: [backup.yaml]}}
plans:
  backup:
    description: Copies the page to a volume of its own.
    phases:
      - name: backup
        steps: [{name: copy, tasks: [backup]}]
insert:
  - {plan: upgrade, before: pre-upgrade, steps: [{name: backup, tasks: [backup]}]}
