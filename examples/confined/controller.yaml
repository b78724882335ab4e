apiVersion: apps/v1
kind: Deployment
metadata:
  name: kudo-controller
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: kudo-py
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kudo-py
    spec:
      serviceAccountName: kudo-controller
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          image: kudo-py:0.1.0 # None is published. Name the one that you built.
          args:
            - controller
            - --namespace=$(NAMESPACE)
            - --leader-elect # Even for one replica, since a rollout runs two.
            - --http-address=:8080
            - --log-format=json
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "2", memory: 3Gi} # Room for four template workers at their own limit.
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
