{% import "_common.j2" as common with context %}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ common.replicas }}
spec:
  replicas: {{ params.replicas }}
  serviceName: {{ common.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: {{ common.replicas }}
  template:
    metadata:
      labels:
        app: {{ common.replicas }}
    spec:
      securityContext: {{ common.unprivileged }}
      containers:
        - name: valkey
          image: {{ common.image }}
          command: [valkey-server, /etc/valkey/valkey.conf]
          args:
            - --requirepass
            - $(REDISCLI_AUTH)
            - --primaryauth
            - $(REDISCLI_AUTH)
            - --replicaof
            - {{ common.primary }}
            - "6379"
          env: {{ common.env }}
          # Ready only when in sync, so that a step which waits for health waits for the data.
          readinessProbe:
            exec:
              command: [sh, -c, "valkey-cli info replication | grep -q master_link_status:up"]
          resources:
            limits:
              memory: {{ params.memory }}
          volumeMounts:
            - {name: config, mountPath: /etc/valkey}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          configMap:
            name: {{ name }}
        - name: data
          emptyDir: {}
