apiVersion: apps/v1
kind: Deployment
metadata:
  name: kudo-discovery
  namespace: kudo-discovery
  labels:
    app.kubernetes.io/name: kudo-discovery
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: kudo-discovery
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kudo-discovery
    spec:
      serviceAccountName: kudo-discovery
      enableServiceLinks: false
      # The pause below, and the 30 seconds that a request may take.
      terminationGracePeriodSeconds: 40
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: kudo-discovery
      # No runAsUser: the image names a numeric user, and OpenShift insists on choosing its own.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: discovery
          image: kudo-py:0.1.0
          imagePullPolicy: IfNotPresent
          args:
            - discovery
            - --address=:9443
            - --http-address=:8080
            - --log-format=json
          ports:
            - name: http
              containerPort: 8080
            - name: https
              containerPort: 9443
          lifecycle:
            preStop: # Requests keep coming until the Service has dropped the pod.
              sleep: {seconds: 5}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
            limits:
              cpu: "1"
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 8Mi
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kudo-discovery
  namespace: kudo-discovery
  labels:
    app.kubernetes.io/name: kudo-discovery
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: kudo-discovery
