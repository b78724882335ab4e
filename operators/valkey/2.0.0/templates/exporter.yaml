{% set exporter = (name ~ "-exporter") | short_name %}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ exporter }}
spec:
  selector:
    matchLabels: {app: "{{ exporter }}"}
  template:
    metadata:
      labels: {app: "{{ exporter }}"}
    spec:
      {{ common.pod() | indent(6) }}
      containers:
        - name: exporter
          image: {{ params.exporterImage }}
          securityContext: {{ kudo.container_security() }}
          env:
            - {name: REDIS_ADDR, value: "redis://{{ common.primary }}:6379"}
            - {name: REDIS_PASSWORD, valueFrom: {{ common.password }}}
          ports:
            - {name: metrics, containerPort: 9121}
