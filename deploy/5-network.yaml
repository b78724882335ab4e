apiVersion: v1
kind: Service
metadata:
  name: kudo-controller
  namespace: kudo-system
  labels:
    app.kubernetes.io/name: kudo-py
spec:
  selector:
    app.kubernetes.io/name: kudo-py
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
    - name: http
      port: 8080
      targetPort: http
---
# The API server's address and port differ from cluster to cluster, so no portable rule can name
# it. That is why the webhook's port is open to all, and why egress is not limited.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: kudo-controller
  namespace: kudo-system
  labels:
    app.kubernetes.io/name: kudo-py
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: kudo-py
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {protocol: TCP, port: 9443}
    # Metrics name the Instances of every tenant. The kubelet's probes need no rule.
    - ports:
        - {protocol: TCP, port: 8080}
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
        - namespaceSelector:
            matchLabels:
              kudo.dev/metrics: allowed
