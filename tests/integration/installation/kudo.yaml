# The parts of an installation of KUDO, under their names. The Service has no address, so the
# webhook refuses every write, as it does while the manager is down.
apiVersion: v1
kind: Namespace
metadata: {name: kudo-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: kudo-manager, namespace: kudo-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kudo-manager-rolebinding}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: kudo-manager, namespace: kudo-system}]
---
apiVersion: v1
kind: Service
metadata: {name: kudo-controller-manager-service, namespace: kudo-system}
spec: {clusterIP: None, ports: [{port: 443}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: kudo-controller-manager, namespace: kudo-system}
spec:
  serviceName: kudo-controller-manager-service
  selector: {matchLabels: {app: kudo-manager}}
  template:
    metadata: {labels: {app: kudo-manager}}
    spec:
      serviceAccountName: kudo-manager
      containers: [{name: manager, image: manager}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: kudo-manager-instance-admission-webhook-config}
webhooks:
  - name: instance-admission.kudo.dev
    admissionReviewVersions: [v1beta1]
    failurePolicy: Fail
    sideEffects: None
    clientConfig: {service: {name: kudo-controller-manager-service, namespace: kudo-system}}
    rules:
      - apiGroups: [kudo.dev]
        apiVersions: [v1beta1]
        resources: [instances]
        operations: [CREATE, UPDATE]
