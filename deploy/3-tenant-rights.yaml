# Whom the controller acts as for an Instance that names no account. It has no rights of its own.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kudo-tenant
  namespace: kudo-system
  labels:
    app.kubernetes.io/name: kudo-py
automountServiceAccountToken: false
---
# The controller adds this group only to requests inside the Instance's namespace. Binding the
# account instead would hand out the cluster-scoped kinds that other products aggregate to `admin`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kudo-tenants
  labels:
    app.kubernetes.io/name: kudo-py
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: admin
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: "kudo.dev:tenants"
---
# Not for `edit`: an Instance acts with the rights of `admin`, which can write Roles.
# And `status` is for nobody, since deletion trusts the inventory in it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kudo-admin
  labels:
    app.kubernetes.io/name: kudo-py
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [kudo.dev]
    resources: [operators, operatorversions, instances, planruns]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  # Some clusters ask for this of whoever makes an Instance the owner of an object.
  - apiGroups: [kudo.dev]
    resources: [instances/finalizers]
    verbs: [update]
  # "*" takes in `status`, which the policy kudo-typed-status takes out again.
  - apiGroups: [operators.kudo.dev]
    resources: ["*"]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kudo-view
  labels:
    app.kubernetes.io/name: kudo-py
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [kudo.dev]
    resources: [operators, operatorversions, instances, planruns]
    verbs: [get, list, watch]
  - apiGroups: [operators.kudo.dev]
    resources: ["*"]
    verbs: [get, list, watch]
---
# `kudo` reads an Instance's OperatorVersion to check a change. Bind this in each shared namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kudo-shared-versions
  labels:
    app.kubernetes.io/name: kudo-py
rules:
  - apiGroups: [kudo.dev]
    resources: [operators, operatorversions]
    verbs: [get, list, watch]
---
# RBAC has no name for "the admins of any namespace".
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kudo-shared-versions
  namespace: kudo-system
  labels:
    app.kubernetes.io/name: kudo-py
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kudo-shared-versions
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
