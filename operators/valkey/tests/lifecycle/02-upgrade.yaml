# With another change beside it, whose plan would move the primary first.
apiVersion: kudo.dev/v1beta1
kind: Instance
metadata:
  name: cache
spec:
  parameters:
    image: docker.io/valkey/valkey:9.0.0
    evictionPolicy: allkeys-lru
