# Add a file for each new version: an edit to this one upgrades all of its Instances at once.
apiVersion: kudo.dev/v1beta1
kind: OperatorVersion
metadata:
  name: site-1.0.0
spec:
  operator: {name: site}
  version: 1.0.0
  templateEngine: jinja
  parameters:
    - {name: replicas, value-type: integer, default: 1}
    - {name: lines, value-type: array, default: [Hello]}
  tasks:
    - {name: serve, kind: Apply, spec: {resources: [server.yaml]}}
    - {name: stop, kind: Delete, spec: {resources: [server.yaml]}}
    - {name: check, kind: Apply, spec: {resources: [check.yaml]}}
  plans:
    deploy:
      phases:
        - {name: main, steps: [{name: serve, tasks: [serve]}]}
    check:
      phases:
        - {name: main, steps: [{name: check, tasks: [check]}]}
    cleanup:
      phases:
        - {name: main, steps: [{name: stop, tasks: [stop]}]}
  templates:
    server.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: {{ name }}
      data:
        index.html: {{ params.lines | join("\n") }}
      ---
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: {{ name }}
      spec:
        replicas: {{ params.replicas }}
        selector:
          matchLabels:
            site: {{ name }}
        template:
          metadata:
            labels:
              site: {{ name }}
          spec:
            containers:
              - name: server
                image: busybox:1.37
                command: [httpd, -f, -p, "8080", -h, /www]
                readinessProbe:
                  httpGet: {port: 8080}
                volumeMounts:
                  - {name: pages, mountPath: /www}
            volumes:
              - name: pages
                configMap:
                  name: {{ name }}
      ---
      apiVersion: v1
      kind: Service
      metadata:
        name: {{ name }}
      spec:
        selector:
          site: {{ name }}
        ports:
          - {port: 80, targetPort: 8080}
    check.yaml: |
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: {{ name }}-check
      spec:
        template:
          spec:
            restartPolicy: Never
            containers:
              - name: fetch
                image: busybox:1.37
                command: [wget, -qO-, "http://{{ name }}/"]
