{% import "_common.j2" as common with context %}
{% set exporter = (name ~ "-exporter") | short_name %}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ exporter }}
spec:
  selector:
    matchLabels:
      app: {{ exporter }}
  template:
    metadata:
      labels:
        app: {{ exporter }}
    spec:
      securityContext: {{ common.unprivileged }}
      containers:
        - name: exporter
          image: oliver006/redis_exporter:v1.67.0
          env:
            - name: REDIS_ADDR
              value: redis://{{ common.primary }}:6379
            - name: REDIS_PASSWORD
              valueFrom: {{ common.password }}
          ports:
            - name: metrics
              containerPort: 9121
