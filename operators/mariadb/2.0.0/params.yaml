apiVersion: kudo.dev/v1beta1
parameters:
  - name: image
    description: A change restarts the server. A newer release series upgrades the data, for good.
    default: docker.io/library/mariadb:11.8.9
  - name: settings
    description: Options of the server, such as max_connections. A change restarts it.
    type: map
    default: {}
    schema:
      propertyNames: {pattern: "^[a-z][-a-z0-9_]*$"}
      additionalProperties: {type: [string, number, boolean]}

  # Access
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
  - {name: password, description: The user's password., generate: true, trigger: accounts}
  - {name: rootPassword, description: Root's password., generate: true, trigger: accounts}
  - name: access
    description: >-
      `strict` requires TLS, keeps root off the network and admits only `clients`. `open` does not.
      Unset, it stays as it was: strict for new data, and open for the data of version 1.
    enum: [strict, open]
    required: false
  - name: clients
    description: The NetworkPolicy peers that may connect while access is strict. By default, the namespace.
    type: array
    default: [{podSelector: {}}]
    schema: {items: {type: object}}
  - name: tlsSecret
    description: A kubernetes.io/tls Secret with the server's certificate. By default the operator issues NAME-tls.
    default: ""

  # Volumes and backups
  - name: storage
    description: The size of the data volume, such as 20Gi. It can grow, and cannot shrink.
    default: 8Gi
    pattern: &size ^[0-9.]+([kMGTPE]|[KMGTPE]i|[eE][0-9]+)?$
  - {name: storageClass, description: The StorageClass of all volumes., default: "", immutable: true}
  - name: backupStorage
    description: The size of the backup volume, such as 20Gi. It grows at the next backup.
    default: 8Gi
    pattern: *size
  - name: keepBackups
    description: How many backups with no name of their own are kept.
    type: integer
    default: 7
    minimum: 1
  - name: maxBackupAge
    description: If set, as in 26h, the Instance is not Ready while its last backup is older.
    default: ""
    pattern: &duration ^([1-9][0-9]*[hms])+$
  - {name: backupTimeout, description: "How long a backup, verification or restore may take.", default: 6h, pattern: *duration}
  - name: startAfresh
    description: Lets the server begin with no data after its volume was lost. It acts once, and deletes nothing.
    type: boolean
    default: false

  # Pods
  - name: resources
    description: The resources of the server's container.
    type: map
    default: {requests: {cpu: 100m, memory: 256Mi}}
  - {name: nodeSelector, description: The labels of the nodes that the server and its Jobs may use., type: map, default: {}}
  - {name: tolerations, description: The tolerations of the server and its Jobs., type: array, default: []}
  - name: runAsUser
    description: The user id of all pods. By default the first that OpenShift gives the namespace, or else 999.
    type: integer
    minimum: 1
    required: false
  - {name: metrics, description: Whether to serve Prometheus metrics on the pod's port 9104., type: boolean, default: false}
  - {name: exporterImage, description: The image that serves them., default: "quay.io/prometheus/mysqld-exporter:v0.17.2"}
