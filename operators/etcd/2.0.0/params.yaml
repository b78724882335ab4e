apiVersion: kudo.dev/v1beta1
parameters:
  - name: image
    description: etcd 3.5, with etcdctl and etcdutl. A change rolls out member by member.
    default: quay.io/coreos/etcd:v3.5.21
  - name: shellImage
    description: A statically linked busybox. It is copied into each pod, since etcd's image has no shell.
    default: docker.io/library/busybox:1.37-musl
  - {name: size, description: The number of members., type: integer, default: 3, enum: [3, 5]}
  - name: flags
    description: Further flags of etcd, without the dashes. They add to the default ones, and null removes one.
    type: map
    merge: true
    default: {auto-compaction-retention: 1h, experimental-initial-corrupt-check: true}
    schema:
      propertyNames: {pattern: "^[a-z][-a-z0-9]*$"}
      additionalProperties: {type: [string, number, boolean]}
  - {name: metrics, description: Whether etcd serves its metrics on port 2381., type: boolean, default: false}

  - {name: resources, description: Of each member., type: map, default: {requests: {cpu: 100m, memory: 128Mi}}}
  - name: storage
    description: The size of each member's volume, such as 8Gi. It can grow, and cannot shrink.
    default: 8Gi
    pattern: &quantity ^[0-9.]+([kMGTPE]|[KMGTPE]i|[eE][0-9]+)?$
  - {name: storageClass, description: Of all volumes., default: "", immutable: true}
  - {name: nodeSelector, description: Of the members and the Jobs., type: map, default: {}}
  - {name: tolerations, description: Of the members and the Jobs., type: array, default: []}
  - name: spread
    description: Whether members only prefer to be apart, or never share a node, or never share a zone.
    default: preferred
    enum: [preferred, nodes, zones]
  - name: runAsUser
    description: The pods' user and group. By default the first that OpenShift gives the namespace, or else 1000.
    type: integer
    required: false
    minimum: 1

  - name: access
    description: >-
      With `strict`, clients need TLS and a certificate. With `open`, anyone can also use plain HTTP.
      If unset it stays as it is, which is `strict` unless the data comes from version 1.
    required: false
    enum: [strict, open]
  - name: clients
    description: The peers of the NetworkPolicy that may reach port 2379, when access is strict.
    type: array
    default: [{podSelector: {}}]
  - name: tlsSecret
    description: Your own Secret for port 2379, with tls.crt, tls.key and the ca.crt that signs your clients.
    default: ""
    secret: false

  - {name: snapshotStorage, description: "The size of the snapshot volume, such as 8Gi.", default: 8Gi, pattern: *quantity}
  - name: keepSnapshots
    description: How many snapshots with no name of their own are kept.
    type: integer
    default: 7
    minimum: 1
  - name: snapshotTimeout
    description: How long it may take to save, verify or load a snapshot.
    default: 6h
    pattern: &duration ^([1-9][0-9]*[hms])+$
  - name: maxSnapshotAge
    description: With a duration such as 26h, the Instance is not Ready while its last snapshot is older.
    default: ""
    pattern: *duration
