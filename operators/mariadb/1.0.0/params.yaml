apiVersion: kudo.dev/v1beta1
parameters:
  - {name: image, description: A change restarts the server., default: "mariadb:11.4"}
  - name: database
    description: The application's database.
    default: app
    pattern: ^[A-Za-z][A-Za-z0-9_]{0,50}$
    immutable: true
  - name: user
    description: The application's user, which has every right on that database.
    default: app
    pattern: ^[A-Za-z][A-Za-z0-9_]{0,50}$
    immutable: true
  - {name: password, description: The user's., generate: true}
  - {name: rootPassword, description: Root's., generate: true}
  - name: settings
    description: Options of the server, such as max_connections. A change restarts it.
    type: map
    default: {}
    schema:
      propertyNames: {pattern: "^[a-z][-a-z0-9_]*$"}
      additionalProperties: {type: [string, number, boolean]}
  - {name: resources, description: Of the container., type: map, default: {requests: {cpu: 100m, memory: 256Mi}}}
  - {name: storage, description: The size of the data volume., default: 8Gi, immutable: true}
  - {name: storageClass, description: Of both volumes., default: "", immutable: true}
  - {name: backupStorage, description: The size of the backup volume., default: 8Gi}
  - name: keepBackups
    description: How many backups with no name of their own are kept.
    type: integer
    default: 7
    minimum: 1
