apiVersion: kudo.dev/v1beta1
name: mariadb-monitored
description: MariaDB with its metrics on the Service, for Prometheus
operatorVersion: 2.0.0
extends: {package: mariadb, operatorVersion: 2.0.0}

patches:
  - {template: metrics-port.yaml, target: {kind: Service, name: "{{ db.server }}"}}

tasks:
  - name: monitor
    kind: Toggle
    spec: {parameter: serviceMonitor, resources: [service-monitor.yaml]}

insert:
  - plan: deploy
    after: server
    steps: [{name: monitor, tasks: [monitor]}]
