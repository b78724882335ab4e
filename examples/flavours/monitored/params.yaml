apiVersion: kudo.dev/v1beta1
parameters:
  - {name: metrics, default: true}
  - name: serviceMonitor
    description: Whether to make a ServiceMonitor, which needs the Prometheus operator.
    type: boolean
    default: false
