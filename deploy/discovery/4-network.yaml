apiVersion: v1
kind: Service
metadata:
  name: kudo-discovery
  namespace: kudo-discovery
  labels:
    app.kubernetes.io/name: kudo-discovery
spec:
  selector:
    app.kubernetes.io/name: kudo-discovery
  ports:
    - name: https
      port: 443
      targetPort: https
---
# No portable rule can name the API server, so the server tells it by its certificate, and egress is
# not limited. The kubelet's probes need no rule.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: kudo-discovery
  namespace: kudo-discovery
  labels:
    app.kubernetes.io/name: kudo-discovery
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: kudo-discovery
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {protocol: TCP, port: 9443}
