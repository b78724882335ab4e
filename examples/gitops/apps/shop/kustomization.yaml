apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - storefront.yaml
  - launch-check.yaml
patches:
  # A file that is moved or mistyped must not delete an application. Delete it with kubectl.
  - target: {kind: Namespace|Instance}
    patch: |
      kind: any
      metadata:
        name: any
        annotations:
          argocd.argoproj.io/sync-options: Prune=false,Delete=false
          kustomize.toolkit.fluxcd.io/prune: disabled
