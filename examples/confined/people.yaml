# Kubernetes' standard roles know nothing of our kinds. These add them, for whoever holds such a
# role in a namespace. Not for `edit`: an Instance acts with the rights of `admin`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kudo-confined-admin
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [kudo.dev]
    resources: [operators, operatorversions, instances, planruns]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kudo-confined-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [kudo.dev]
    resources: [operators, operatorversions, instances, planruns]
    verbs: [get, list, watch]
