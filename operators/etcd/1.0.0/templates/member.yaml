# One StatefulSet for each member, so that the plans choose which starts, stops or restarts.
{% import "kudo/v1" as kudo %}
{% from "_cluster.j2" import base, ids, peers, url, voters %}
{% set member = base ~ "-" ~ item %}
{% set labels = {"kudo.dev/instance": name, "app": "etcd", "member": item | string} %}
# Read only by a member with an empty volume. Once it has joined it is told of no peer, so that it
# cannot come back without its data and vote as if it had it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ member }}
data:
  ETCD_INITIAL_CLUSTER_STATE: {{ "new" if step == "bootstrap" else "existing" }}
  ETCD_INITIAL_CLUSTER: "{{ peers({"bootstrap": voters, "join": ids | sort}.get(step, [item])) }}"
---
# An address that outlives the pod, so that no peer waits for a DNS cache.
apiVersion: v1
kind: Service
metadata:
  name: {{ member }}
spec:
  selector: {{ labels }}
  publishNotReadyAddresses: true
  ports: [{name: client, port: 2379}, {name: peer, port: 2380}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ member }}
spec:
  replicas: 1
  serviceName: {{ member }}
  selector: {matchLabels: {{ labels }}}
  template:
    metadata:
      labels: {{ labels }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # etcd reads every variable that starts with ETCD_.
      securityContext: {{ kudo.pod_security(user=1000) }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {kudo.dev/instance: "{{ name }}", app: etcd}}
      containers:
        - name: etcd
          image: {{ params.image }}
          command: [etcd]
          args:
            {% for flag, value in params.flags.items() %}
            - --{{ flag }}={{ value }}
            {% endfor %}
            - --name=m{{ item }}
            - --data-dir=/data/etcd
            - --pre-vote
            - --listen-client-urls=http://0.0.0.0:2379
            - --listen-peer-urls=http://0.0.0.0:2380
            - --advertise-client-urls={{ url(item, 2379) }}
            - --initial-advertise-peer-urls={{ url(item, 2380) }}
          envFrom: [{configMapRef: {name: "{{ member }}"}}]
          ports: [{name: client, containerPort: 2379}, {name: peer, containerPort: 2380}]
          readinessProbe: {{ kudo.probe(port="client", path="/health?exclude=NOSPACE") }}
          securityContext: {{ kudo.container_security() }}
          resources: {{ params.resources }}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {% if params.storageClass %}storageClassName: {{ params.storageClass }}{% endif %}
        resources: {requests: {storage: "{{ params.storage }}"}}
