{% import "kudo/v1" as kudo %}
{% from "_common.j2" import server %}
{% set labels = {"kudo.dev/instance": name, "app": "mariadb"} %}
apiVersion: v1
kind: Service
metadata:
  name: {{ server }}
spec:
  selector: {{ labels }}
  ports: [{name: mysql, port: 3306}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ server }}
spec:
  replicas: 1
  serviceName: {{ server }}
  selector: {matchLabels: {{ labels }}}
  template:
    metadata:
      labels: {{ labels }}
    spec:
      terminationGracePeriodSeconds: 300
      automountServiceAccountToken: false
      securityContext: {{ kudo.pod_security(user=999) }}
      initContainers:
        - name: install
          image: {{ params.image }}
          command:
            - sh
            - -ec
            - |
              [ ! -d /data/mariadb ] || exit 0
              rm -rf /data/new
              mariadb-install-db --no-defaults --datadir=/data/new --skip-test-db --skip-name-resolve \
                --auth-root-authentication-method=normal
              mv /data/new /data/mariadb
          securityContext: {{ kudo.container_security() }}
          resources: {{ params.resources }}
          volumeMounts: &mounts
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: config, mountPath: /config}
      containers:
        - name: mariadb
          image: {{ params.image }}
          command: [mariadbd, --no-defaults]
          args:
            - --character-set-server=utf8mb4
            {% for option, value in params.settings.items() %}
            - --{{ option }}={{ value }}
            {% endfor %}
            - --datadir=/data/mariadb
            - --socket=/tmp/mariadb.sock
            - --pid-file=/tmp/mariadb.pid
            - --init-file=/config/accounts.sql
            - --skip-name-resolve
          ports: [{name: mysql, containerPort: 3306}]
          # It answers with a refusal, and so is up.
          readinessProbe: {{ kudo.probe(["mariadb-admin", "--no-defaults", "--socket=/tmp/mariadb.sock", "ping"]) }}
          securityContext: {{ kudo.container_security() }}
          resources: {{ params.resources }}
          volumeMounts: *mounts
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: config, secret: {secretName: "{{ name }}"}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {% if params.storageClass %}storageClassName: {{ params.storageClass }}{% endif %}
        resources: {requests: {storage: "{{ params.storage }}"}}
