apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ name }}
spec:
  selector: {matchLabels: {kudo.dev/instance: "{{ name }}"}}
  endpoints: [{port: metrics}]
