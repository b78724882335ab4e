# An object that exists is patched, so a part of it is enough.
apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: cache
spec:
  parameters:
    replicas: 3
