apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  password: {{ .Values.auth.password | default (randAlphaNum 24) | quote }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  clusterIP: None
  selector: {app: {{ .Release.Name | quote }}}
  ports: [{name: http, port: 8080}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
spec:
  serviceName: {{ .Release.Name }}
  selector:
    matchLabels: {app: {{ .Release.Name | quote }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name | quote }}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: server
          image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
          command:
            - sh
            - -ec
            - |
              test -e /data/index.html || echo "$GREETING" > /data/index.html
              echo "/:guest:$PASSWORD" > /tmp/httpd.conf
              exec httpd -f -p 8080 -h /data -c /tmp/httpd.conf
          env:
            - {name: GREETING, value: {{ .Values.greeting | quote }}}
            - name: PASSWORD
              valueFrom: {secretKeyRef: {name: {{ .Release.Name | quote }}, key: password}}
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
          volumeMounts: [{name: data, mountPath: /data}, {name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ .Values.storage }}}}
