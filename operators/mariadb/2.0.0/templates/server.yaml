apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ db.server }}
spec:
  replicas: 1
  serviceName: {{ db.server }}
  selector: {matchLabels: {{ db.labels }}}
  template:
    metadata:
      labels: {{ db.labels }}
      annotations: {kubectl.kubernetes.io/default-container: mariadb}
    spec:
      <<: {{ db.placement }}
      terminationGracePeriodSeconds: 300
      automountServiceAccountToken: false
      securityContext: {{ kudo.pod_security(user=db.user()) }}
      containers:
        - name: mariadb
          image: {{ params.image }}
          command: [bash, /scripts/start.sh]
          args: {{ db.server_options() }}
          env: {{ db.env() }}
          ports: [{name: mysql, containerPort: 3306}]
          readinessProbe: {{ kudo.probe(["/scripts/dbctl", "ping"]) }}
          securityContext: {{ kudo.container_security() }}
          resources: {{ params.resources }}
          volumeMounts: &mounts
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: socket, mountPath: /run/mysqld}
            - {name: scripts, mountPath: /scripts}
            - {name: config, mountPath: /config}
            - {name: agent-tls, mountPath: /agent-tls}
            {% if db.tls_secret() %}
            - {name: tls, mountPath: /tls}
            {% endif %}
        - name: agent
          image: {{ params.image }}
          command: [bash, /scripts/agent.sh, listen]
          env: {{ db.env() }}
          ports: [{name: agent, containerPort: 3307}]
          securityContext: {{ kudo.container_security() }}
          resources: {{ db.helper_resources() }}
          volumeMounts: *mounts
        {% if params.metrics %}
        - name: exporter
          image: {{ params.exporterImage }}
          args: {{ db.exporter_options }}
          ports: [{name: metrics, containerPort: 9104}]
          securityContext: {{ kudo.container_security() }}
          resources: {{ db.helper_resources() }}
          volumeMounts: [{name: socket, mountPath: /run/mysqld}, {name: scripts, mountPath: /scripts}]
        {% endif %}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: socket, emptyDir: {}}
        - {name: scripts, configMap: {name: "{{ db.scripts }}", defaultMode: 0o555}}
        - {name: config, secret: {secretName: "{{ name }}"}}
        - {name: agent-tls, secret: {secretName: "{{ db.agent }}-tls"}}
        {% if db.tls_secret() %}
        - {name: tls, secret: {secretName: "{{ db.tls_secret() }}"}}
        {% endif %}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {{ kudo.claim_spec(params.storage, params.storageClass) }}
