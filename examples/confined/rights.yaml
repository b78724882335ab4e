# All that `kudo controller --namespace NAME` needs. Apply this folder to that namespace.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kudo-controller
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kudo-controller
rules:
  - apiGroups: [kudo.dev]
    resources: [operatorversions, instances]
    verbs: [get, list, watch, patch]
  - apiGroups: [kudo.dev]
    resources: [instances/status]
    verbs: [patch]
  - apiGroups: [kudo.dev]
    resources: [instances/finalizers]
    verbs: [update]
  - apiGroups: [kudo.dev]
    resources: [planruns]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [kudo.dev]
    resources: [planruns/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kudo-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kudo-controller}
subjects:
  - {kind: ServiceAccount, name: kudo-controller}
---
# For the objects of the Instances, which it makes as itself.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kudo-controller-admin
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}
subjects:
  - {kind: ServiceAccount, name: kudo-controller}
