{% import "_common.j2" as common with context %}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ common.primary }}
spec:
  replicas: 1
  serviceName: {{ common.primary }}
  selector:
    matchLabels:
      app: {{ common.primary }}
  template:
    metadata:
      labels:
        app: {{ common.primary }}
    spec:
      securityContext: {{ common.unprivileged }}
      containers:
        - name: valkey
          image: {{ common.image }}
          command: [valkey-server, /etc/valkey/valkey.conf]
          args: [--requirepass, $(REDISCLI_AUTH)]
          env: {{ common.env }}
          readinessProbe:
            exec:
              command: [sh, -c, "valkey-cli ping | grep -q PONG"]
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
  # The claim outlives the Instance, and a new one of the same name finds its data there.
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: {{ params.storage }}
