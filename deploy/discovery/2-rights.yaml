apiVersion: v1
kind: ServiceAccount
metadata:
  name: kudo-discovery
  namespace: kudo-discovery
  labels:
    app.kubernetes.io/name: kudo-discovery
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kudo-discovery
  labels:
    app.kubernetes.io/name: kudo-discovery
rules:
  # A tree may hold any kind. Not `get`, which on "*" takes in pods/exec and nodes/proxy.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
  # To ask what a caller may read.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # To publish the certificate that it issues itself.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1.platform-as-code]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kudo-discovery
  labels:
    app.kubernetes.io/name: kudo-discovery
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kudo-discovery
subjects:
  - kind: ServiceAccount
    name: kudo-discovery
    namespace: kudo-discovery
---
# Its certificate, and the provenance that it records.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kudo-discovery
  namespace: kudo-discovery
  labels:
    app.kubernetes.io/name: kudo-discovery
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kudo-discovery
  namespace: kudo-discovery
  labels:
    app.kubernetes.io/name: kudo-discovery
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kudo-discovery
subjects:
  - kind: ServiceAccount
    name: kudo-discovery
    namespace: kudo-discovery
---
# The API server takes a route for a list of a cluster-scoped kind, and checks that before it passes
# the request on. This lets anyone ask. What they are shown depends on their other rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kudo-discovery-callers
  labels:
    app.kubernetes.io/name: kudo-discovery
rules:
  - apiGroups: [platform-as-code]
    resources: ["*"]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kudo-discovery-callers
  labels:
    app.kubernetes.io/name: kudo-discovery
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kudo-discovery-callers
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
