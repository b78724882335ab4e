# While this exists and no replica answers, no namespace can finish being deleted.
# The server adds the caBundle, and puts it back if it is removed.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.platform-as-code
  labels:
    app.kubernetes.io/name: kudo-discovery
spec:
  group: platform-as-code
  version: v1
  # Below that of CRDs, so that `kubectl get functions` still means another product's kind.
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    name: kudo-discovery
    namespace: kudo-discovery
    port: 443
