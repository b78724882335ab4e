apiVersion: kudo.dev/v1beta1
name: mariadb-monitored
description: MariaDB with a Prometheus exporter
operatorVersion: 1.0.0
extends: {package: mariadb, operatorVersion: 1.0.0}

patches:
  - {template: exporter.yaml, target: {kind: StatefulSet, name: "{{ name | short_name(52) }}"}}
  - {template: metrics-port.yaml, target: {kind: Service, name: "{{ name | short_name(52) }}"}}

tasks:
  - name: monitor
    kind: Toggle
    spec: {parameter: serviceMonitor, resources: [service-monitor.yaml]}

insert:
  - plan: deploy
    after: server
    steps: [{name: monitor, tasks: [monitor]}]
