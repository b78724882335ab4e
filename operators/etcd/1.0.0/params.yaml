apiVersion: kudo.dev/v1beta1
parameters:
  - name: image
    description: etcd 3.4 or 3.5. A change rolls out member by member.
    default: quay.io/coreos/etcd:v3.5.21
  - {name: size, description: The number of members., type: integer, default: 3, enum: [3, 5]}
  - name: flags
    description: Further flags of etcd, without the dashes. A change rolls out member by member.
    type: map
    default: {auto-compaction-retention: 1h}
    schema:
      propertyNames: {pattern: "^[a-z][-a-z0-9]*$"}
      additionalProperties: {type: [string, number, boolean]}
  - {name: resources, description: Of each member., type: map, default: {requests: {cpu: 100m, memory: 128Mi}}}
  - {name: storage, description: The size of each member's volume., default: 8Gi, immutable: true}
  - {name: storageClass, description: Of all volumes., default: "", immutable: true}
  - {name: snapshotStorage, description: The size of the snapshot volume., default: 8Gi}
  - name: keepSnapshots
    description: How many snapshots with no name of their own are kept.
    type: integer
    default: 7
    minimum: 1
  - name: shellImage
    description: Moves files for snapshots and restores, since etcd's image has no shell.
    default: busybox:1.37
