# What the controller may do as itself. It writes an Instance's objects as someone else.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kudo-controller
  namespace: kudo-system
  labels:
    app.kubernetes.io/name: kudo-py
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kudo-controller
  labels:
    app.kubernetes.io/name: kudo-py
rules:
  # A package may hold any kind. The watches select by label, which RBAC cannot express.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list, watch]
  # It creates and deletes those of typed objects.
  - apiGroups: [kudo.dev]
    resources: [instances]
    verbs: [get, create, patch, delete]
  - apiGroups: [kudo.dev]
    resources: [instances/status]
    verbs: [patch]
  - apiGroups: [kudo.dev]
    resources: [instances/finalizers]
    verbs: [update]
  # It makes them for schedules, and deletes old ones.
  - apiGroups: [kudo.dev]
    resources: [planruns]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [kudo.dev]
    resources: [planruns/status]
    verbs: [patch]
  - apiGroups: [kudo.dev]
    resources: [operatorversions]
    verbs: [get]
  - apiGroups: [kudo.dev]
    resources: [operatorversions/status]
    verbs: [patch]
  # RBAC cannot limit these to a group. The policy kudo-own-crds does.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, create, update]
  - apiGroups: [operators.kudo.dev]
    resources: ["*"]
    verbs: [get, patch]
  - apiGroups: [operators.kudo.dev]
    resources: ["*/finalizers"]
    verbs: [update]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # Snapshots of OperatorVersions, and the orphan markers that show an orphaning deletion.
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [impersonate]
  - apiGroups: [""]
    resources: [groups]
    resourceNames: ["kudo.dev:tenants"]
    verbs: [impersonate]
  # To publish the authority of the certificate that it issues itself, and its secret path.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [kudo-validation]
    verbs: [patch]
  # While Instances exist it keeps a policy that refuses to delete the CRDs. That is not among these
  # files, or it would be deleted with them. A server-side apply has a name, even when it creates.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [kudo-uninstall-guard]
    verbs: [create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kudo-controller
  labels:
    app.kubernetes.io/name: kudo-py
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kudo-controller
subjects:
  - kind: ServiceAccount
    name: kudo-controller
    namespace: kudo-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kudo-controller
  namespace: kudo-system
  labels:
    app.kubernetes.io/name: kudo-py
rules:
  # Each shard has a Lease, and takes that of one which has stopped to fetch Instances from it.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update, delete]
  # RBAC cannot limit `create` to a name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [kudo-webhook-certificate]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kudo-controller
  namespace: kudo-system
  labels:
    app.kubernetes.io/name: kudo-py
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kudo-controller
subjects:
  - kind: ServiceAccount
    name: kudo-controller
    namespace: kudo-system
