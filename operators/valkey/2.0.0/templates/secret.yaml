apiVersion: v1
kind: Secret
metadata:
  name: {{ name }}
stringData:
  password: {{ params.password }}
