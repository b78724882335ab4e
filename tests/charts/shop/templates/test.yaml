apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-test-{{ randAlpha 8 | lower }}
  annotations: {helm.sh/hook: test}
spec:
  restartPolicy: Never
  containers: [{name: main, image: shop}]
