{{- $old := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  given: {{ b64enc .Values.auth.password | quote }}
  looked.up: {{ dig "data" "looked.up" (randAlphaNum 16 | b64enc) $old }}
stringData:
  url: sql://{{ .Values.auth.user }}:{{ randAlphaNum 20 }}@db
{{- range $name, $user := .Values.users }}
---
apiVersion: v1
kind: Secret
metadata:
  name: user-{{ $name }}-{{ $user.team }}
stringData:
  pin: {{ $user.pin | quote }}
{{- end }}
