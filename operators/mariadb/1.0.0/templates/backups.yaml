apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ name }}-backups
spec:
  accessModes: [ReadWriteOnce]
  {% if params.storageClass %}storageClassName: {{ params.storageClass }}{% endif %}
  resources: {requests: {storage: "{{ params.backupStorage }}"}}
