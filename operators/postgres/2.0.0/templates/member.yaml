# One StatefulSet for each member, so that the plans choose the order of restarts.
{% set labels = dict(cluster.labels, member=item | string) %}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ cluster.member(item) }}
spec:
  replicas: 1
  serviceName: {{ cluster.service.members }}
  selector: {matchLabels: {{ labels }}}
  # A pod that is held shows whether it is out of date, and keeps running.
  updateStrategy: {type: {{ "OnDelete" if args.hold | default(false) else "RollingUpdate" }}}
  template:
    metadata:
      labels:
        <<: {{ labels }}
        # A Service cannot select "all but the primary" in any other way.
        {% for other in range(10) if other != item %}
        not-member-{{ other }}: "true"
        {% endfor %}
      annotations: {kubectl.kubernetes.io/default-container: postgres}
    spec:
      <<: {{ kudo.placement(cluster.labels, params.nodeSelector, params.tolerations, params.spread) }}
      terminationGracePeriodSeconds: 300
      automountServiceAccountToken: false
      securityContext: {{ kudo.pod_security(cluster.user_id()) }}
      containers:
        - name: postgres
          image: {{ params.image }}
          command: [sh, /scripts/start.sh]
          envFrom: [{configMapRef: {name: "{{ name }}-config"}}, {configMapRef: {name: "{{ name }}-primary"}}]
          env:
            - {name: MEMBER, value: "{{ item }}"}
            - {name: HOSTS, value: "{{ cluster.pod('%s') }}.{{ cluster.service.members }}"}
            - {name: PGDATA, value: /data/postgres}
            - {name: PGHOST, value: /tmp}
            - {name: PGUSER, value: postgres}
            - {name: PGPASSWORD, valueFrom: {secretKeyRef: {name: "{{ name }}-roles", key: replication}}}
          ports: [{name: postgres, containerPort: 5432}]
          readinessProbe: {{ kudo.probe(["sh", "/scripts/ready.sh"], timeout=10, failures=2) }}
          lifecycle: {preStop: {exec: {command: [sh, /scripts/leave.sh]}}}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext: {{ kudo.container_security() }}
          resources: {{ params.resources }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scripts, mountPath: /scripts}
            - {name: tls, mountPath: /tls}
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
        {% if params.metrics %}
        - name: exporter
          image: {{ params.exporterImage }}
          env:
            - {name: DATA_SOURCE_URI, value: "127.0.0.1:5432/postgres?sslmode=disable"}
            - {name: DATA_SOURCE_USER, value: kudo_metrics}
            - {name: DATA_SOURCE_PASS, valueFrom: {secretKeyRef: {name: "{{ name }}-roles", key: metrics}}}
          ports: [{name: metrics, containerPort: 9187}]
          securityContext: {{ kudo.container_security() }}
          resources: {requests: {cpu: 10m, memory: 32Mi}}
        {% endif %}
      volumes:
        - {name: scripts, configMap: {name: "{{ name }}-scripts"}}
        - {name: tls, <<: {{ cluster.tls_volume }}}
        - {name: tmp, emptyDir: {}}
        - {name: shm, emptyDir: {medium: Memory}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {{ kudo.claim_spec(params.storage, params.storageClass) }}
