apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ common.replicas }}
spec:
  replicas: {{ params.replicas }}
  serviceName: {{ common.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: "{{ common.replicas }}"}
  template:
    metadata:
      labels: {app: "{{ common.replicas }}", role: server}
    spec:
      {{ common.pod(apart=common.servers) | indent(6) }}
      containers:
        - name: valkey
          {{ common.server() | indent(10) }}
          command: [sh, /etc/valkey/serve.sh, --replicaof, "{{ common.primary }}", "6379"]
          env:
            - {name: REDISCLI_AUTH, valueFrom: {{ common.password }}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          # Ready only when in sync, so that a step which waits for health waits for the data.
          readinessProbe: {{ kudo.probe(["sh", "-c", "valkey-cli info | grep -q link_status:up"]) }}
      volumes:
        - {name: config, configMap: {name: "{{ name }}"}}
        - {name: data, emptyDir: {}}
