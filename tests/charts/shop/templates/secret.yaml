{{- $password := .Values.auth.password | default (randAlphaNum 20) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  password: {{ b64enc $password }}
  url: {{ printf "sql://shop:%s@db:%v" $password .Values.port | b64enc }}
