{{- $labels := dict "app" "web" "heritage" .Release.Service }}
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {{ toJson $labels }}
  ports: [{port: 80}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1024Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {{ toJson $labels }}
  template:
    metadata:
      labels: {{ toJson $labels }}
      annotations:
        checksum/secrets: {{ include (print .Template.BasePath "/secrets.yaml") . | sha256sum }}
    spec:
      containers:
        - name: main
          image: {{ .Values.image }}
          envFrom: [{secretRef: {name: {{ .Release.Name }}}}, {configMapRef: {name: scripts}}]
          resources: {requests: {cpu: 0.1}}
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: store
spec:
  replicas: 2
  updateStrategy: {rollingUpdate: {partition: 1}}
  selector:
    matchLabels: {app: store}
  template:
    metadata:
      labels: {app: store}
    spec:
      containers: [{name: main, image: store}]
      volumes: [{name: settings, configMap: {name: settings}}]
  volumeClaimTemplates:
    - metadata:
        name: data
        labels: {heritage: {{ .Release.Service }}}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: seed
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: seed}]
