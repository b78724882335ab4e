apiVersion: v1
kind: Service
metadata:
  name: db
spec:
  selector: {member: "1"}
