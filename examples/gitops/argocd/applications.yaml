apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: kudo
  namespace: argocd
spec:
  project: default
  source: {repoURL: "https://git.example.com/cluster.git", targetRevision: main, path: platform}
  destination: {server: "https://kubernetes.default.svc"}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [ServerSideApply=true]
---
# Applications sync in no order, so these two try again until the CRDs are there.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: kudo-operators
  namespace: argocd
spec:
  project: default
  source: {repoURL: "https://git.example.com/cluster.git", targetRevision: main, path: operators}
  destination: {server: "https://kubernetes.default.svc"}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # A client-side apply copies the templates into an annotation, which holds only 256 KiB.
    syncOptions: [ServerSideApply=true]
    retry: {limit: 10}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
spec:
  project: default
  source: {repoURL: "https://git.example.com/cluster.git", targetRevision: main, path: apps/shop}
  destination: {server: "https://kubernetes.default.svc"}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [ServerSideApply=true]
    retry: {limit: 10}
