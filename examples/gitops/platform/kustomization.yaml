apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kudo.yaml # Make it with `kudo init --dry-run -o yaml`, and again for each new version.
images:
  - name: kudo-py
    newName: registry.example.com/kudo-py
patches:
  # Pruning a CRD deletes every application, and pruning the namespace every shared version.
  - target: {kind: CustomResourceDefinition|Namespace}
    patch: |
      kind: any
      metadata:
        name: any
        annotations:
          argocd.argoproj.io/sync-options: Prune=false,Delete=false
          kustomize.toolkit.fluxcd.io/prune: disabled
