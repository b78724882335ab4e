apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: cache
status:
  observedGeneration: 2
  planStatus:
    deploy:
      status: COMPLETE
