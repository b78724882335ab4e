"""Objects, and strategic merge patches for them."""

from kudo_py import kyaml


def load(text):
    return kyaml.load(text, source="the test")


POD = load("""
containers:
  - name: db
    image: db:1
    args: [a, b]
    env: [{name: A, value: "1"}, {name: B, value: "2"}]
    envFrom: [{secretRef: {name: one}}]
    ports: [{name: sql, containerPort: 3306}, {name: dns, containerPort: 53, protocol: UDP}]
    volumeMounts: [{name: data, mountPath: /data}, {name: data, mountPath: /logs}]
    resources: {limits: {cpu: 1, memory: 1Gi}}
  - {name: proxy, image: "proxy:1"}
initContainers: [{name: install, image: "db:1"}]
volumes: [{name: data, emptyDir: {}}, {name: tmp, emptyDir: {}}]
imagePullSecrets: [{name: one}]
hostAliases: [{ip: 10.0.0.1, hostnames: [a]}]
tolerations: [{key: a}]
nodeSelector: {disk: ssd, zone: a}
topologySpreadConstraints: [{topologyKey: zone, whenUnsatisfiable: Never, maxSkew: 1}]
""")
POD_PATCHES = [
    "containers: [{name: db, image: 'db:2', args: [c], envFrom: [{secretRef: {name: two}}]}]",
    "containers: [{name: exporter, image: e, env: [{name: X, value: x}]}]",
    "containers: [{name: proxy, $patch: delete}, {name: absent, $patch: delete}]",
    "containers: [{name: db, env: [{name: B, value: '3'}, {name: C, value: '4'}]}]",
    "containers: [{name: db, env: [{name: A, $patch: delete}]}]",
    "containers: [{name: db, env: [{name: A, value: null, valueFrom: {fieldRef: {a: b}}}]}]",
    "containers: [{name: db, env: [{$patch: replace}, {name: Z, value: z}]}]",
    "containers: [{name: db, env: null, resources: {limits: {cpu: null}}}]",
    "containers: [{name: db, env: [], args: []}]",
    "containers: [{name: db, ports: [{containerPort: 3306, hostPort: 1}, {containerPort: 80}]}]",
    "containers: [{name: db, ports: [{containerPort: 53, protocol: TCP}]}]",
    "containers: [{name: db, ports: [{containerPort: 53, protocol: UDP, $patch: delete}]}]",
    "containers: [{name: db, volumeMounts: [{mountPath: /logs, name: tmp, readOnly: true}]}]",
    "containers: [{name: db, volumeMounts: [{mountPath: /more, name: data}]}]",
    "containers: [{name: db, resources: {$patch: replace, requests: {cpu: 2}}}]",
    "containers: [{name: db, resources: {$patch: delete}}]",
    "initContainers: [{name: wait, image: w}]",
    "volumes: [{name: data, emptyDir: null, hostPath: {path: /d}}, {name: more, emptyDir: {}}]",
    "{imagePullSecrets: [{name: two}], hostAliases: [{ip: 10.0.0.2, hostnames: [b]}]}",
    "{tolerations: [{key: b}], nodeSelector: {zone: null, rack: r}}",
    "securityContext: {runAsUser: 1, fsGroup: null}",
    "topologySpreadConstraints: [{topologyKey: zone, whenUnsatisfiable: Never, maxSkew: 2}]",
]
SIDECAR = load("containers: [{name: exporter, image: e}]")


def made(api_version, kind, **fields):
    metadata = {"name": "db"} | fields.pop("metadata", {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def in_template(pod):
    return {"spec": {"template": {"spec": pod}}}


SET = made("apps/v1", "StatefulSet", **in_template(POD))
SERVICE = made("v1", "Service", spec={"ports": [{"name": "sql", "port": 3306}]})
CASES = [
    *((SET, in_template(load(patch))) for patch in POD_PATCHES),
    (made("v1", "Pod", spec=POD), {"spec": SIDECAR}),
    (made("batch/v1", "Job", **in_template(POD)), in_template(SIDECAR)),
    (
        made("batch/v1", "CronJob", spec={"jobTemplate": in_template(POD)}),
        {"spec": {"jobTemplate": in_template(SIDECAR)}},
    ),
    (made("example.com/v1", "Cluster", **in_template(POD)), in_template(SIDECAR)),
    (SERVICE, load("spec: {ports: [{port: 3306, nodePort: 30000}, {name: web, port: 80}]}")),
    (SERVICE, load("metadata: {labels: {team: a}}")),
    (SERVICE, load("$patch: delete")),
    (made("v1", "Secret", metadata={"finalizers": ["a"]}), load("metadata: {finalizers: [b, a]}")),
    (made("v1", "ConfigMap", data={"a": "1", "b": "2"}), load("data: {a: null, c: '3'}")),
    (
        made("v1", "ServiceAccount", secrets=[{"name": "a"}], imagePullSecrets=[{"name": "a"}]),
        load("{secrets: [{name: b}], imagePullSecrets: [{name: b}]}"),
    ),
    (
        made(
            "apps/v1", "StatefulSet", spec={"volumeClaimTemplates": [{"metadata": {"name": "a"}}]}
        ),
        load("spec: {volumeClaimTemplates: [{metadata: {name: b}}]}"),
    ),
]
