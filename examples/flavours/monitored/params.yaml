apiVersion: kudo.dev/v1beta1
parameters:
  - {name: exporterImage, description: A change restarts the server., default: "prom/mysqld-exporter:v0.17.2"}
  - name: serviceMonitor
    description: Whether to make a ServiceMonitor, which needs the Prometheus operator.
    type: boolean
    default: false
