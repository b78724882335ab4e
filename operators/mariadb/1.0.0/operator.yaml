apiVersion: kudo.dev/v1beta1
name: mariadb
description: One MariaDB server, with generated credentials and backups
usage: |
  Clients connect to the Service NAME, with the credentials in the Secret NAME.
  A change of setting restarts the server. Deleting it keeps the volumes and the passwords.
url: https://mariadb.org
operatorVersion: 1.0.0
kubernetesVersion: 1.30.0
templateEngine: jinja
customResource: {kind: MariaDB, columns: [database]}

outputs:
  - {name: host, description: "The Service, on port 3306.", value: "{{ name | short_name(52) }}.{{ namespace }}.svc"}
  - name: credentials
    description: The Secret with the keys username, password, database and rootPassword.
    value: "{{ name }}"

tasks:
  - {name: server, kind: Apply, spec: {resources: [config.yaml, server.yaml]}}
  - {name: backup, kind: Apply, spec: {resources: [backups.yaml, backup.yaml]}}
  - {name: restore, kind: Apply, spec: {resources: [backups.yaml, restore.yaml]}}

plans:
  deploy:
    description: Install the server, or restart it with what has changed.
    phases:
      - name: server
        steps: [{name: server, tasks: [server]}]
  backup:
    description: Dump the database to the backup volume.
    inputs:
      - name: name
        description: By default `auto-` and the time. Only those count towards keepBackups.
        required: false
        pattern: &file-name ^[A-Za-z0-9][-_.A-Za-z0-9]{0,99}$
    phases:
      - name: backup
        steps: [{name: dump, tasks: [backup]}]
  restore:
    description: Replace the database with a backup.
    inputs:
      - {name: backup, description: The backup's name., pattern: *file-name}
    phases:
      - name: restore
        steps: [{name: restore, tasks: [restore], approval: true}]
