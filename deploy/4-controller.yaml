# Defaults, which every upgrade restores. Put your own in the ConfigMap kudo-controller-overrides.
apiVersion: v1
kind: ConfigMap
metadata:
  name: kudo-controller
  namespace: kudo-system
  labels:
    app.kubernetes.io/name: kudo-py
data:
  SHARED_NAMESPACES: kudo-system
  TENANT_GROUP: "kudo.dev:tenants"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kudo-controller
  namespace: kudo-system
  labels:
    app.kubernetes.io/name: kudo-py
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: kudo-py
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kudo-py
    spec:
      serviceAccountName: kudo-controller
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: kudo-py
      # No runAsUser: the image names a numeric user, and OpenShift insists on choosing its own.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          image: kudo-py:0.1.0
          imagePullPolicy: IfNotPresent
          args:
            - controller
            - --leader-elect
            - --default-identity=kudo-system/kudo-tenant
            - --tenant-group=$(TENANT_GROUP)
            - --shared-namespaces=$(SHARED_NAMESPACES)
            - --http-address=:8080
            - --webhook-address=:9443
            - --log-format=json
          envFrom: # The last that has a key wins.
            - configMapRef:
                name: kudo-controller
            - configMapRef:
                name: kudo-controller-overrides
                optional: true
            - configMapRef:
                name: kudo-compatible
                optional: true
          ports:
            - name: http
              containerPort: 8080
            - name: webhook
              containerPort: 9443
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
              cpu: 100m
              memory: 256Mi
            # Room for four template workers at their own limit of 512Mi, so that a runaway
            # template fails by itself and does not take the controller with it.
            limits:
              cpu: "2"
              memory: 3Gi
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
            sizeLimit: 64Mi
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kudo-controller
  namespace: kudo-system
  labels:
    app.kubernetes.io/name: kudo-py
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: kudo-py
