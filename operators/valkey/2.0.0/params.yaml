apiVersion: kudo.dev/v1beta1
parameters:
  # First, so that its plan runs before those of parameters that change with it.
  - name: image
    description: The servers' image. A change saves a snapshot, and then moves the replicas first.
    default: docker.io/valkey/valkey:8.1.1
    trigger: upgrade
  - name: password
    description: The password that clients and replicas give.
    secret: true
    immutable: true
  - name: storage
    description: The size of the primary's volume, and of the snapshots', such as 5Gi. It can grow.
    default: 1Gi
    pattern: &size ^[0-9.]+([kMGTPE]|[KMGTPE]i|[eE][0-9]+)?$
  - name: storageClass
    description: The class of both volumes. Empty means the cluster's default.
    default: ""
  - name: replicas
    description: How many read replicas follow the primary.
    type: integer
    default: 1
    minimum: 0
    trigger: scale
  - name: memory
    description: The memory of each server, such as 512Mi. Data may fill half; the rest is for forks and buffers.
    default: 256Mi
    pattern: *size
  - name: evictionPolicy
    description: Which keys to drop when the data's memory is full.
    default: noeviction
    enum: [noeviction, allkeys-lru, allkeys-lfu, volatile-lru, volatile-ttl]
  - name: keepSnapshots
    description: How many of the snapshots that upgrades save are kept.
    type: integer
    default: 3
    minimum: 1
  - name: metrics
    description: Whether to run a Prometheus exporter for the primary.
    type: boolean
    default: false
  - name: exporterImage
    description: The exporter's image.
    default: docker.io/oliver006/redis_exporter:v1.69.0
  - name: runAsUser
    description: The pods' user and group. Unset means the namespace's on OpenShift, or else 999.
    type: integer
    minimum: 1
    required: false
  - {name: nodeSelector, description: The labels of the nodes to run on., type: map, default: {}}
  - {name: tolerations, description: The taints that the pods tolerate., type: array, default: []}
  - name: spread
    description: Whether the servers only prefer to be apart, or must be on different nodes or zones.
    default: preferred
    enum: [preferred, nodes, zones]
