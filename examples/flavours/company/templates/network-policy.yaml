# This replaces the base's template of the same name.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ name }}
spec:
  podSelector: {matchLabels: {kudo.dev/instance: "{{ name }}"}}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {matchLabels: {team: "{{ params.team }}"}}}]
      ports: [{port: 3306}]
    - from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "{{ params.monitoringNamespace }}"}}}]
      ports: [{port: 9104}]
    # The backup Jobs, to the agent.
    - from: [{podSelector: {matchLabels: {kudo.dev/instance: "{{ name }}"}}}]
      ports: [{port: 3307}]
