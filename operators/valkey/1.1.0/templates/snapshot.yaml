{% import "_common.j2" as common with context %}
{% set snapshots = (name ~ "-snapshots") | short_name %}
# A claim is kept when its Instance is deleted.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ snapshots }}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: {{ params.storage }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ (name ~ "-snapshot") | short_name }}
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      securityContext: {{ common.unprivileged }}
      containers:
        - name: snapshot
          image: {{ common.image }}
          env: {{ common.env }}
          command:
            - sh
            - -c
            - valkey-cli -h "$0" --rdb "/snapshots/$(date -u +%Y%m%dT%H%M%SZ).rdb"
            - {{ common.primary }}
          volumeMounts:
            - {name: snapshots, mountPath: /snapshots}
      volumes:
        - name: snapshots
          persistentVolumeClaim:
            claimName: {{ snapshots }}
