apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-cache
data:
  value: "{{ .Values.size }} {{ .Values.colour }} {{ .Values.global.zone }} {{ .Release.Revision }}"
