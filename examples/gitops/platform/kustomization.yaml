apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kudo.yaml # Make it with `kudo init --dry-run -o yaml`, and again for each new version.
images:
  - name: kudo-py
    newName: registry.example.com/kudo-py
