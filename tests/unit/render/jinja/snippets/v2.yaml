placement:
  - {}
  - {nodeSelector: {disk: "1"}, tolerations: [{operator: Exists}]}
  - affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm: &node
              topologyKey: kubernetes.io/hostname
              labelSelector: &selector {matchLabels: {member: "0"}}
          - weight: 100
            podAffinityTerm: &zone {topologyKey: topology.kubernetes.io/zone, labelSelector: *selector}
  - affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, podAffinityTerm: *zone}]
        requiredDuringSchedulingIgnoredDuringExecution: [*node]
  - affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution: [*node, *zone]
network_policy:
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: a}
    spec:
      podSelector: *selector
      policyTypes: [Ingress]
      ingress: [{from: [{podSelector: {matchLabels: {kudo.dev/instance: db}}}]}]
  - - {from: [{podSelector: {}}], ports: [{protocol: TCP, port: 80}, {protocol: TCP, port: 81}]}
    - {ports: [{protocol: TCP, port: 9000}]}
claim_spec:
  - {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - {accessModes: [ReadWriteOnce], storageClassName: "no", resources: {requests: {storage: "1000"}}}
backup_name: [auto-20160730-235410, "1.10"]
