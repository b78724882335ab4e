# The one object here without the label app.kubernetes.io/name. Uninstalling deletes by that
# label, and must leave the OperatorVersions that are shared from this namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: kudo-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
