# What v1.j2 gives. Packages rely on it, so it never changes.
pod_security:
- runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
- runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
  runAsUser: 999
  runAsGroup: 999
  fsGroup: 999
  fsGroupChangePolicy: OnRootMismatch
container_security:
- allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
- allowPrivilegeEscalation: false
  readOnlyRootFilesystem: false
  capabilities:
    drop: [ALL]
probe:
- exec:
    command: [ping, '1']
  periodSeconds: 2
  timeoutSeconds: 5
- tcpSocket: {port: 80}
  periodSeconds: 2
  timeoutSeconds: 5
- httpGet: {path: /up, port: http}
  periodSeconds: 10
  timeoutSeconds: 3
  failureThreshold: 30
headless_service:
- apiVersion: v1
  kind: Service
  metadata: {name: a}
  spec:
    clusterIP: None
    publishNotReadyAddresses: true
    selector: {app: db, member: '0'}
    ports:
    - {name: peer, port: 2380}
    - {name: client, port: 2379}
- apiVersion: v1
  kind: Service
  metadata: {name: a}
  spec:
    clusterIP: None
    selector: {app: db, member: '0'}
peers:
- []
- [a-0.a.prod.svc, a-1.a.prod.svc]
- ['a-0.b.prod.svc:80']
disruption_budget:
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: a}
  spec:
    maxUnavailable: 1
    selector:
      matchLabels: {app: db, member: '0'}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: a}
  spec:
    minAvailable: 0
    selector:
      matchLabels: {app: db, member: '0'}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: a}
  spec:
    maxUnavailable: 50%
    selector:
      matchLabels: {app: db, member: '0'}
job:
- apiVersion: batch/v1
  kind: Job
  metadata: {name: db-first-4-7}
  spec:
    backoffLimit: 0
    template:
      spec:
        restartPolicy: Never
        automountServiceAccountToken: false
        shareProcessNamespace: true
        securityContext:
          runAsNonRoot: true
          seccompProfile: {type: RuntimeDefault}
        containers:
        - terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          name: a
          image: a
- apiVersion: batch/v1
  kind: Job
  metadata: {name: own}
  spec:
    backoffLimit: 2
    template:
      spec:
        restartPolicy: Never
        automountServiceAccountToken: true
        shareProcessNamespace: true
        securityContext:
          runAsNonRoot: true
          seccompProfile: {type: RuntimeDefault}
          runAsUser: 999
          runAsGroup: 999
          fsGroup: 999
          fsGroupChangePolicy: OnRootMismatch
        initContainers:
        - terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          name: a
          image: a
        containers:
        - terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            limits: {cpu: 1}
          name: b
          image: b
        volumes:
        - name: work
          emptyDir: {}
