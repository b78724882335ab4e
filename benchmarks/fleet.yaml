# A small web service in three serial steps: an identity and its settings, an address, and the
# workload. With no replicas no pod starts, but the Deployment controller must still observe it.
apiVersion: kudo.dev/v1beta1
kind: OperatorVersion
metadata: {name: fleet-1.0.0}
spec:
  operator: {name: fleet}
  version: 1.0.0
  templateEngine: jinja
  parameters:
    - {name: motto, default: steady}
    - {name: replicas, value-type: integer, default: 0}
  plans:
    deploy:
      phases:
        - name: install
          steps:
            - {name: settings, tasks: [settings]}
            - {name: address, tasks: [address]}
            - {name: workload, tasks: [workload]}
  tasks:
    - {name: settings, kind: Apply, spec: {resources: [settings.yaml]}}
    - {name: address, kind: Apply, spec: {resources: [address.yaml]}}
    - {name: workload, kind: Apply, spec: {resources: [workload.yaml]}}
  templates:
    settings.yaml: |
      apiVersion: v1
      kind: ServiceAccount
      metadata: {name: "{{ name }}"}
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "{{ name }}"}
      data: {motto: "{{ params.motto }}"}
    address.yaml: |
      apiVersion: v1
      kind: Service
      metadata: {name: "{{ name }}"}
      spec:
        clusterIP: None
        ports: [{port: 8080}]
        selector: {web: "{{ name }}"}
    workload.yaml: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: "{{ name }}"}
      spec:
        replicas: {{ params.replicas }}
        selector:
          matchLabels: {web: "{{ name }}"}
        template:
          metadata:
            labels: {web: "{{ name }}"}
          spec:
            serviceAccountName: {{ name }}
            volumes:
              - name: settings
                configMap: {name: "{{ name }}"}
            containers:
              - name: web
                image: registry.invalid/web:1
                ports: [{containerPort: 8080}]
                volumeMounts: [{name: settings, mountPath: /settings}]
                resources:
                  requests: {cpu: 10m, memory: 16Mi}
