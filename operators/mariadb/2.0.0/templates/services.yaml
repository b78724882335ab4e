apiVersion: v1
kind: Service
metadata:
  name: {{ db.server }}
spec:
  selector: {{ db.labels }}
  ports: [{name: mysql, port: 3306}]
---
apiVersion: v1
kind: Service
metadata:
  name: {{ db.agent }}
spec:
  selector: {{ db.labels }}
  ports: [{name: agent, port: 3307}]
  publishNotReadyAddresses: true  # A server that is down can be backed up and restored too.
