apiVersion: v1
kind: ConfigMap
metadata:
  name: scripts
  annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-weight: "-1"}
data:
  MODE: safe
{{- range $name, $events := dict "migrate" "pre-install,pre-upgrade" "wipe" "pre-delete" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  annotations: {helm.sh/hook: {{ quote $events }}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: {{ $name }}}]
{{- end }}
