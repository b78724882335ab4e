apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Release.Name }}, heritage: {{ .Release.Service }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}, heritage: {{ .Release.Service }}}
    spec:
      containers:
        - name: main
          image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Values.elsewhere | default .Release.Namespace }}
  annotations: {helm.sh/resource-policy: keep}
data:
  release: "{{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Release.Revision }}"
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
  note: {{ toJson .Values.note | quote }}
binaryData:
  logo: {{ .Files.Get "files/logo.bin" | b64enc }}
