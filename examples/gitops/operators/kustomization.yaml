apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kudo-system
resources:
  - site-1.0.0.yaml
commonAnnotations:
  # Flux must not take a ${VARIABLE} in a template's shell script for one of its own.
  kustomize.toolkit.fluxcd.io/substitute: disabled
