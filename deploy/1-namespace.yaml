# The one object here without the label app.kubernetes.io/name. Uninstalling deletes by that
# label, and must leave the OperatorVersions that are shared from this namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: kudo-system
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
