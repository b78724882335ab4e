# KUDO's trust model. With it, whoever can write an OperatorVersion and an Instance in any
# namespace, as every namespace's admin can, is cluster-admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kudo-compatible
  labels:
    app.kubernetes.io/name: kudo-py
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
  - kind: ServiceAccount
    name: kudo-tenant
    namespace: kudo-system
---
# Read when a pod starts: kubectl -n kudo-system rollout restart deployment/kudo-controller
apiVersion: v1
kind: ConfigMap
metadata:
  name: kudo-compatible
  namespace: kudo-system
  labels:
    app.kubernetes.io/name: kudo-py
data:
  SHARED_NAMESPACES: "*"
