apiVersion: kudo.dev/v1beta1
parameters:
  - name: image
    description: A change rolls out member by member. Another major version is refused.
    default: postgres:17.6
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
      items: {type: string, minLength: 1, maxLength: 63, not: {enum: [postgres]}}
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
  - name: resources
    description: Of each member's container.
    type: map
    default: {requests: {cpu: 100m, memory: 256Mi}}
  - name: storage
    description: The size of each member's volume.
    default: 8Gi
    immutable: true
  - name: storageClass
    description: Of all volumes. By default, the cluster's default.
    default: ""
    immutable: true
  - name: backupStorage
    description: The size of the backup volume, which the first backup creates.
    default: 8Gi
  - name: keepBackups
    description: How many backups with no name of their own are kept.
    type: integer
    default: 7
    minimum: 1
  - name: startAfresh
    description: Lets a reinstall begin with no data, once you have deleted the members' claims.
    type: boolean
    default: false
  - name: seed
    description: Every password is derived from this.
    generate: true
    immutable: true
