apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-check
  annotations:
    helm.sh/hook: post-install,post-upgrade,test
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: check
          image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
          command:
            - sh
            - -c
            - until wget -qO- "http://guest:$PASSWORD@{{ .Release.Name }}:8080/"; do sleep 1; done
          env:
            - name: PASSWORD
              valueFrom: {secretKeyRef: {name: {{ .Release.Name | quote }}, key: password}}
  activeDeadlineSeconds: 300
