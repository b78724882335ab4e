apiVersion: kudo.dev/v1beta1
name: web
description: A web server with a volume, and a migration that a test can hold up
operatorVersion: 1.0.0
kubernetesVersion: 1.27.0
templateEngine: jinja

tasks:
  - {name: server, kind: Apply, spec: {resources: [server.yaml]}}
  - {name: migration, kind: Apply, spec: {resources: [migration.yaml]}}
  - {name: service, kind: Apply, spec: {resources: [service.yaml]}}

plans:
  deploy:
    phases:
      - name: main
        strategy: serial
        steps:
          - {name: server, tasks: [server]}
          - {name: migration, tasks: [migration]}
          - {name: service, tasks: [service]}
