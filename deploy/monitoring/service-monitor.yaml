apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: kudo-controller
  namespace: kudo-system
  labels:
    app.kubernetes.io/name: kudo-py
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kudo-py
  endpoints:
    - port: http
      interval: 30s
