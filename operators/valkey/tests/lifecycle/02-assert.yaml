apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: cache
status:
  observedGeneration: 3
  planStatus:
    upgrade:
      status: COMPLETE
