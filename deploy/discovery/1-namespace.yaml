# Not kudo-system: whoever may create a Secret there can get a token of the controller's account.
# It lacks the label app.kubernetes.io/name, so that uninstalling leaves the recorded provenance.
apiVersion: v1
kind: Namespace
metadata:
  name: kudo-discovery
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
