apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ name }}
data:
  index.html: {{ params.greeting | upper }} from {{ name }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ name }}
spec:
  serviceName: {{ name }}
  selector:
    matchLabels: {server: "{{ name }}"}
  template:
    metadata:
      labels: {server: "{{ name }}"}
    spec:
      terminationGracePeriodSeconds: 1
      securityContext: {runAsUser: 1000, fsGroup: 1000}
      containers:
        - name: server
          image: busybox:1.37
          command: [httpd, -f, -p, "8080", -h, /pages]
          readinessProbe:
            httpGet: {path: /, port: 8080}
            periodSeconds: 1
            timeoutSeconds: 10
            failureThreshold: 10
          volumeMounts:
            - {name: pages, mountPath: /pages}
            - {name: data, mountPath: /data}
      volumes:
        - name: pages
          configMap: {name: "{{ name }}"}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Mi}
