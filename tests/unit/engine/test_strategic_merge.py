import subprocess

import pytest

from kudo_py import kyaml
from kudo_py.engine.objects.strategic_merge import PatchError, patched
from kudo_py.sandbox.download import binaries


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


def in_any_order(value):
    if isinstance(value, dict):
        return {key: in_any_order(value[key]) for key in sorted(value)}
    return sorted(map(in_any_order, value), key=repr) if isinstance(value, list) else value


def test_a_patch_gives_what_kustomize_gives_but_for_the_order_of_entries(tmp_path):
    bodies, patches, ours = [], [], {}
    for number, (body, patch) in enumerate(CASES):
        name = f"case-{number}"
        bodies.append(body | {"metadata": body["metadata"] | {"name": name}})
        whole = made(body["apiVersion"], body["kind"], **patch)
        patches.append({"patch": kyaml.dump(whole), "target": {"name": name}})
        if result := patched(bodies[-1], whole):
            ours[name] = in_any_order(result)
    (tmp_path / "all.yaml").write_text("---\n".join(map(kyaml.dump, bodies)))
    kustomization = {"resources": ["all.yaml"], "patches": patches}
    (tmp_path / "kustomization.yaml").write_text(kyaml.dump(kustomization))

    built = subprocess.check_output([binaries() / "kubectl", "kustomize", tmp_path], text=True)

    theirs = {each["metadata"]["name"]: each for each in kyaml.load_all(built, source="kustomize")}
    assert ours.keys() == theirs.keys()
    for name, body in theirs.items():
        assert ours[name] == in_any_order(body), name


def pod_after(patch):
    return patched(SET, in_template(load(patch)))["spec"]["template"]["spec"]


@pytest.mark.parametrize(
    ("patch", "order"),
    [
        ("[{name: new, image: i}]", "db proxy new"),
        ("[{name: proxy}, {name: db}]", "db proxy"),
        ("[{name: new, image: i}, {name: proxy}, {name: last, image: i}]", "db new proxy last"),
        ("[{name: new, image: i}, {name: new, image: j}]", "db proxy new"),
    ],
)
def test_old_entries_keep_their_order(patch, order):
    containers = pod_after(f"containers: {patch}")["containers"]
    assert [each["name"] for each in containers] == order.split()


def test_a_port_is_also_known_by_its_name():
    ports = "[{name: sql, containerPort: 3307}, {name: dns, $patch: delete}]"
    db, _ = pod_after(f"containers: [{{name: db, ports: {ports}}}]")["containers"]
    assert db["ports"] == [{"name": "sql", "containerPort": 3307}]


def test_the_object_keeps_its_identity_and_the_original_is_untouched():
    before = kyaml.dump(SET)
    patch = made("v9", "Other", metadata={"name": "other"}, **in_template(SIDECAR))
    result = patched(SET, patch)
    assert (result["apiVersion"], result["kind"]) == ("apps/v1", "StatefulSet")
    assert result["metadata"] == patched(SET, {"metadata": None})["metadata"] == {"name": "db"}
    assert kyaml.dump(SET) == before


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ("containers: [{name: dbs, args: []}]", 'has no "dbs" to change. Did you mean "db"?'),
        ("containers: [{name: db, ports: [{name: web}]}]", "give its `containerPort`"),
        ("containers: [{image: i}]", "each entry of spec.template.spec.containers needs a `name`"),
        ("volumes: [data]", "needs a `name`"),
        ("containers: [{name: db, volumeMounts: [{name: data}]}]", "needs a `mountPath`"),
        ("tolerations: [{key: a, $patch: delete}]", "tolerations is replaced whole"),
        ("nodeSelector: {$patch: delte}", 'Did you mean "delete"?'),
        ("$retainKeys: [a]", '"$retainKeys" is not supported'),
    ],
)
def test_a_patch_that_cannot_mean_what_it_says_is_refused(patch, message):
    with pytest.raises(PatchError) as caught:
        pod_after(patch)
    assert message in str(caught.value)


def test_containers_or_volumes_at_another_kinds_depth_are_refused():
    with pytest.raises(PatchError, match=r"no spec.containers. Write spec.template.spec.contai"):
        patched(SET, {"spec": SIDECAR})
    cron = made("batch/v1", "CronJob", spec={"jobTemplate": in_template(POD)})
    with pytest.raises(PatchError, match=r"Write spec.jobTemplate.spec.template.spec.volumes"):
        patched(cron, in_template({"volumes": [{"name": "more"}]}))


@pytest.mark.parametrize("patch", ["[{op: remove, path: /a}]", "metadata: {labels: [a]}"])
def test_a_patch_of_the_wrong_shape_is_refused(patch):
    with pytest.raises(PatchError, match="must be a map"):
        patched(SET, load(patch))
