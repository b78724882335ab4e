apiVersion: v1
kind: ConfigMap
metadata:
  name: about
data:
  note: {{ .Values.note }}
  release: "{{ .Release.IsInstall }} {{ .Release.Revision }}"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  greeting: {{ .Values.greeting }}
  cookie: {{ randAlphaNum 12 | quote }}
