# It fails open: the controller makes the same checks before it acts, so an outage costs only the
# early answer. The controller adds the caBundle, and a secret path that keeps other callers out.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: kudo-validation
  labels:
    app.kubernetes.io/name: kudo-py
webhooks:
  - name: validation.kudo.dev
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
    clientConfig:
      service:
        name: kudo-controller
        namespace: kudo-system
        port: 443
    rules:
      - apiGroups: [kudo.dev]
        apiVersions: [v1beta1]
        resources: [instances, operatorversions]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [operators.kudo.dev]
        apiVersions: [v1beta1]
        resources: ["*"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      # What a PlanRun asks for cannot change, and nothing may keep it from being cancelled.
      - apiGroups: [kudo.dev]
        apiVersions: [v1beta1]
        resources: [planruns]
        operations: [CREATE]
        scope: Namespaced
