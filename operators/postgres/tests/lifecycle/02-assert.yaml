apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: db-backups
