# How many pods.
replicas: 1
image:
  repository: shop
  tag: "1"
resources:
  limits: {cpu: 100m, memory: 64Mi}
  claims:
port: 5432
note:
auth:
  password: ""
cache:
  enabled: false
# Hook Jobs by name, each with its `events`, and perhaps a `weight`, `policy` and `state`.
jobs: {}
