{{- range $name, $job := .Values.jobs }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  annotations:
    {{- with $job.events }}
    helm.sh/hook: {{ . }}
    {{- end }}
    helm.sh/hook-weight: "{{ $job.weight | default 0 }}"
    {{- with $job.policy }}
    helm.sh/hook-delete-policy: {{ . }}
    {{- end }}
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {app: {{ $name }}}
      annotations: {sandbox.kudo.dev/state: {{ $job.state | default "ready" }}}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: shop}]
{{- end }}
{{- if .Values.jobs }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: scripts
  annotations:
    helm.sh/hook: pre-install, pre-upgrade
    helm.sh/hook-weight: "-9"
    helm.sh/hook-delete-policy: hook-succeeded
{{- end }}
