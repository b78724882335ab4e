apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ name }}
spec:
  podSelector: {matchLabels: {kudo.dev/instance: "{{ name }}"}}
  policyTypes: [Ingress]
  ingress:
    # The backup Jobs are among these, since team.yaml labels them.
    - from: [{podSelector: {matchLabels: {team: "{{ params.team }}"}}}]
      ports: [{port: 3306}]
    - from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "{{ params.monitoringNamespace }}"}}}]
      ports: [{port: 9104}]
