apiVersion: v1
kind: Service
metadata:
  name: {{ name }}
spec:
  selector: {server: "{{ name }}"}
  ports:
    - {port: {{ params.port }}, targetPort: 8080}
