spec:
  template:
    spec:
      containers:
        - name: exporter
          image: {{ params.exporterImage }}
          # The application's user may read the server's status, and there is no replica to ask about.
          args: ["--mysqld.address=127.0.0.1:3306", "--mysqld.username={{ params.user }}", --no-collect.slave_status]
          env:
            - {name: MYSQLD_EXPORTER_PASSWORD, valueFrom: {secretKeyRef: {name: "{{ name }}", key: password}}}
          ports: [{name: metrics, containerPort: 9104}]
          resources: {requests: {cpu: 10m, memory: 32Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
