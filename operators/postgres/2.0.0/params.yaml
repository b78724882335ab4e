apiVersion: kudo.dev/v1beta1
parameters:
  - name: image
    description: An image of PostgreSQL 14 or later, based on Debian. Another major version is refused.
    default: docker.io/library/postgres:17.12-trixie
  - name: replicas
    description: Streaming replicas, besides the primary.
    type: integer
    default: 1
    minimum: 0
    maximum: 9
  - name: users
    description: Names that may log in. Each gets a Secret. One that is taken out loses its login.
    type: array
    default: []
    trigger: accounts
    schema:
      uniqueItems: true
      items: {type: string, minLength: 1, maxLength: 63, not: {enum: [postgres, kudo_replication, kudo_metrics]}}
  - name: databases
    description: Each has a `name`, and may have one of the users as its `owner`.
    type: array
    default: []
    trigger: accounts
    schema:
      items:
        type: object
        required: [name]
        additionalProperties: false
        properties:
          name: {type: string, minLength: 1, maxLength: 63, not: {enum: [postgres, template0, template1]}}
          owner: {type: string}
  - name: dropDatabases
    description: Whether to drop, with its data, every database that has been taken out of the list.
    type: boolean
    default: false
    trigger: accounts
  - name: settings
    description: Lines of postgresql.conf. The members reload, or restart if a setting needs that.
    type: map
    default: {}
    schema:
      propertyNames: {pattern: "^[a-z_][a-z0-9_.]*$"}
      additionalProperties: {type: [string, number, boolean]}

  - name: access
    description: >-
      With `strict`, clients need TLS and reach only their own databases, the superuser cannot log in
      over the network, and a NetworkPolicy admits `clients`. It is the default, except for data from 1.x.
    enum: [strict, open]
    required: false
  - name: clients
    description: The peers that the NetworkPolicy admits. By default, the pods of this namespace.
    type: array
    default: [{podSelector: {}}]
    schema: {items: {type: object, minProperties: 1}}
  - name: tlsSecret
    description: A Secret with tls.crt and tls.key, in place of the certificate that the Instance issues.
    default: ""
  - {name: metrics, description: Whether each member has an exporter on port 9187., type: boolean, default: false}
  - name: exporterImage
    description: The image of postgres_exporter.
    default: quay.io/prometheuscommunity/postgres-exporter:v0.17.1

  - name: resources
    description: Of each member's container.
    type: map
    default: {requests: {cpu: 100m, memory: 256Mi}}
  - name: storage
    description: The size of each member's volume, such as 20Gi. It can grow, and cannot shrink.
    default: 8Gi
    pattern: &size ^[0-9.]+([kMGTPE]|[KMGTPE]i|[eE][0-9]+)?$
  - name: storageClass
    description: Of all volumes. By default, the cluster's default.
    default: ""
    immutable: true
  - {name: nodeSelector, description: Labels of the nodes that the pods may run on., type: map, default: {}}
  - {name: tolerations, description: Of all pods., type: array, default: []}
  - name: spread
    description: Whether the members only prefer to be apart, or must be on different nodes or in different zones.
    enum: [preferred, nodes, zones]
    default: preferred
  - name: runAsUser
    description: The pods' user id. By default 999, or on OpenShift the first one of the namespace.
    type: integer
    minimum: 1
    required: false

  - name: backupStorage
    description: The size of the backup volume, such as 20Gi. The first backup creates it, and a later one enlarges it.
    default: 8Gi
    pattern: *size
  - name: keepBackups
    description: How many backups with no name of their own are kept.
    type: integer
    default: 7
    minimum: 1
  - name: backupTimeout
    description: How long a backup, its verification or a restore may take, such as 90m or 6h.
    default: 6h
    pattern: &duration ^([1-9][0-9]{0,3}[hms])+$
  - name: maxBackupAge
    description: The Instance is not Ready if its last good backup is older than this, such as 26h.
    default: ""
    pattern: *duration

  - name: startAfresh
    description: Lets a reinstall begin with no data, once you have deleted the members' claims.
    type: boolean
    default: false
  - name: seed
    description: Every password is derived from this.
    generate: true
    immutable: true
