apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: kudo
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./platform
  interval: 10m
  prune: true
  wait: true
  timeout: 5m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: kudo-operators
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./operators
  interval: 10m
  prune: true
  dependsOn: [{name: kudo}]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./apps/shop
  interval: 10m
  prune: true
  dependsOn: [{name: kudo-operators}]
  # Flux reads an Instance's conditions as they are. Allow for your slowest plan.
  wait: true
  timeout: 30m
  # With force, Flux may answer a refused edit by deleting the Instance and creating it again.
  force: false
