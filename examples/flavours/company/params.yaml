apiVersion: kudo.dev/v1beta1
parameters:
  - name: team
    description: Only pods with this `team` label may connect.
    pattern: ^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$
  - {name: monitoringNamespace, description: Where Prometheus runs., default: monitoring}
  - {name: keepBackups, default: 30}
  - {name: backupStorage, default: 50Gi}
