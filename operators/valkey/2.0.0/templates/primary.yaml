apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ common.primary }}
spec:
  replicas: 1
  serviceName: {{ common.primary }}
  selector:
    matchLabels: {app: "{{ common.primary }}"}
  template:
    metadata:
      labels: {app: "{{ common.primary }}", role: server}
    spec:
      {{ common.pod(apart=common.servers) | indent(6) }}
      containers:
        - name: valkey
          {{ common.server() | indent(10) }}
          command: [sh, /etc/valkey/start.sh]
          env: {{ common.env }}
          readinessProbe: {{ kudo.probe(["sh", "-c", "valkey-cli ping | grep -q PONG"]) }}
      volumes:
        - {name: config, configMap: {name: "{{ name }}"}}
  # The claim outlives the Instance, and a new one of the same name finds its data there.
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {{ kudo.claim_spec(params.storage, params.storageClass) }}
