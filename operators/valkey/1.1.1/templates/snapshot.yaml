{% import "kudo/v1" as kudo %}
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
{% call kudo.job(user=999, name=(name ~ "-snapshot") | short_name, retries=2) %}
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
{% endcall %}
