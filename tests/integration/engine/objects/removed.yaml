# One object of each removed version that is converted. The CRDs are in the test itself.
- apiVersion: policy/v1beta1
  kind: PodDisruptionBudget
  spec: {maxUnavailable: 1, selector: {}}
  status: {disruptionsAllowed: 0}
- &role
  apiVersion: rbac.authorization.k8s.io/v1beta1
  kind: Role
  rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
- {<<: *role, kind: ClusterRole}
- &binding
  apiVersion: rbac.authorization.k8s.io/v1beta1
  kind: RoleBinding
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
  subjects: [{kind: User, name: reader}]
- {<<: *binding, kind: ClusterRoleBinding}
- apiVersion: batch/v1beta1
  kind: CronJob
  spec:
    schedule: "0 3 * * *"
    jobTemplate:
      spec:
        template:
          spec: {restartPolicy: Never, containers: [{name: app, image: app}]}
- apiVersion: extensions/v1beta1
  kind: Deployment
  spec:
    rollbackTo: {revision: 1}
    template: &pod
      metadata: {labels: {app: old}}
      spec: {containers: [{name: app, image: app}]}
- {apiVersion: extensions/v1beta1, kind: Deployment, spec: {strategy: {type: Recreate}, template: *pod}}
- {apiVersion: extensions/v1beta1, kind: DaemonSet, spec: {templateGeneration: 2, template: *pod}}
- {apiVersion: extensions/v1beta1, kind: ReplicaSet, spec: {template: *pod}}
- {apiVersion: apps/v1beta1, kind: Deployment, spec: {template: *pod}}
- {apiVersion: apps/v1beta1, kind: StatefulSet, spec: {serviceName: old, template: *pod}}
- &selecting
  apiVersion: apps/v1beta2
  kind: Deployment
  spec: {selector: {matchLabels: {app: old}}, template: *pod}
- {<<: *selecting, kind: DaemonSet}
- {<<: *selecting, kind: ReplicaSet}
- {<<: *selecting, kind: StatefulSet}
- &ingress
  apiVersion: extensions/v1beta1
  kind: Ingress
  spec:
    backend: {serviceName: fallback, servicePort: 80}
    rules:
      - host: shop.example.com
        http:
          paths:
            - backend: {serviceName: shop, servicePort: http}
            - path: /icons
              pathType: Prefix
              backend: {resource: {apiGroup: example.com, kind: Bucket, name: icons}}
- {<<: *ingress, apiVersion: networking.k8s.io/v1beta1}
- {apiVersion: networking.k8s.io/v1beta1, kind: IngressClass, spec: {controller: example.com/lb}}
- {apiVersion: extensions/v1beta1, kind: NetworkPolicy, spec: {podSelector: {}, ingress: [{}]}}
- apiVersion: autoscaling/v2beta2
  kind: HorizontalPodAutoscaler
  spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: old}
    maxReplicas: 3
    metrics:
      - type: Resource
        resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}
- {apiVersion: scheduling.k8s.io/v1beta1, kind: PriorityClass, value: 10}
- {apiVersion: storage.k8s.io/v1beta1, kind: StorageClass, provisioner: example.com/disk}
