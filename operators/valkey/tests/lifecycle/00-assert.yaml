apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: cache
status:
  observedGeneration: 1
  planStatus:
    deploy:
      status: COMPLETE
