{{- $password := .Values.auth.password | default (randAlphaNum 20) }}
{{- if and .Values.auth.lookUp .Release.IsUpgrade }}
{{- $password = dig "data" "password" "" (lookup "v1" "Secret" .Release.Namespace .Release.Name) | b64dec }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  password: {{ b64enc $password }}
  url: {{ printf "sql://shop:%s@db:%v" $password .Values.port | b64enc }}
