# One StatefulSet for each member, so that each has its role in its own template and the plans
# choose the order of restarts.
{% import "kudo/v1" as kudo %}
{% from "_cluster.j2" import member, password, primary, service %}
{% set labels = {"kudo.dev/instance": name, "app": "postgres", "member": item | string} %}
{% set role = "primary" if item == primary and step != "demote" else "replica" %}
{% set limits %}{% include "limits.sh.j2" %}{% endset %}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ member(item) }}
spec:
  replicas: 1
  serviceName: {{ service.members }}
  selector: {matchLabels: {{ labels }}}
  template:
    metadata:
      labels: {{ dict(labels, role=role) }}
      annotations: {restarted-for: "{{ outputs.restartedFor | int }}"}
    spec:
      terminationGracePeriodSeconds: 300
      automountServiceAccountToken: false
      securityContext: {{ kudo.pod_security(user=999) }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {kudo.dev/instance: "{{ name }}", app: postgres}}
      containers:
        - name: postgres
          image: {{ params.image }}
          # A member starts as a standby or stays as it was. Only the plans promote one.
          command:
            - sh
            - -euc
            - |
              if [ ! -d "$PGDATA" ]; then
                rm -rf /data/new
                if [ {{ role }} = replica ]; then
                  until pg_isready -qh {{ service.rw }}; do sleep 1; done
                  pg_basebackup -h {{ service.rw }} -D /data/new --checkpoint=fast
                elif $MAY_INITIALISE; then
                  printenv PGPASSWORD | initdb -D /data/new -E UTF8 --locale=C.UTF-8 --data-checksums --pwfile=/dev/stdin
                else
                  echo "The primary's volume is empty. To begin with no data, install with startAfresh."; exit 1
                fi
                mv /data/new "$PGDATA"
              fi
              chmod 700 "$PGDATA"
              [ {{ role }} = primary ] || touch "$PGDATA/standby.signal"
              printenv CONFIG > /tmp/postgresql.conf
              printf '%s\n' 'local all all trust' 'host all,replication all all scram-sha-256' > /tmp/pg_hba.conf
              {{ limits ~ "" }}
              exec postgres --config-file=/tmp/postgresql.conf $(limits)
          envFrom: [{configMapRef: {name: "{{ name }}"}}]
          env:
            - {name: PGDATA, value: /data/postgres}
            - {name: PGHOST, value: /tmp}
            - {name: PGUSER, value: postgres}
            - {name: PGPASSWORD, valueFrom: {{ password }}}
          ports: [{name: postgres, containerPort: 5432}]
          readinessProbe: {{ kudo.probe(["pg_isready", "-q"]) }}
          # A fast shutdown ends the sessions, and sends the replicas all that was written.
          lifecycle: {preStop: {exec: {command: [pg_ctl, stop, --mode=fast, --timeout=290]}}}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext: {{ kudo.container_security() }}
          resources: {{ params.resources }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: shm, emptyDir: {medium: Memory}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {% if params.storageClass %}storageClassName: {{ params.storageClass }}{% endif %}
        resources: {requests: {storage: "{{ params.storage }}"}}
