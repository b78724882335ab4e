apiVersion: kudo.dev/v1beta1
parameters:
  - name: password
    description: The password that clients and replicas give.
    secret: true
    immutable: true
  - name: storage
    description: The size of the primary's volume.
    default: 1Gi
    immutable: true
  - name: replicas
    description: How many read replicas follow the primary.
    type: integer
    default: 1
    trigger: scale
  - name: memory
    description: The memory of each server. Data may fill half; the rest is for forks and buffers.
    default: 256Mi
  - name: evictionPolicy
    description: Which keys to drop when the data's memory is full.
    default: noeviction
    enum: [noeviction, allkeys-lru, allkeys-lfu, volatile-lru, volatile-ttl]
  - name: metrics
    description: Whether to run a Prometheus exporter for the primary.
    type: boolean
    default: false
