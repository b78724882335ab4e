"""`kudo diagnostics collect`."""

import base64
import gzip
import json

import pytest

from kudo_py import kyaml
from tests.support.manifests import (
    FAIL,
    POD_STATE,
    cluster_role,
    instance,
    operator_version,
    plan,
    plan_run,
    resource,
    workload,
)
from tests.support.space import Space

COLLECT = "diagnostics collect --instance db"
# What the simulated node writes in every log, so that a Secret which holds it must be kept out.
IN_EVERY_LOG = "no container runs"
SECRET = """
    apiVersion: v1
    kind: Secret
    metadata: {name: "{{ name }}"}
    stringData: {url: "db://{{ params.phrase }}/shop"}
    """
SERVER = """
    apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: {{ name }}
      annotations: {note: "uses {{ params.password }}"}
    spec:
      selector: {matchLabels: {app: "{{ name }}"}}
      template:
        metadata: {labels: {app: "{{ name }}"}}
        spec:
          containers:
            - name: main
              image: app:1
              args: ["-p{{ params.password }}", "{{ params.phrase }}"]
              env: [{name: API_TOKEN, value: "{{ name }}-t0ken"}, {name: MODE, value: fast}]
              envFrom: [{secretRef: {name: outside}}]
    """


def install(space):
    parameters = [{"name": "password", "default": "default-pw"}, {"name": "phrase"}]
    templates = {"secret": SECRET, "server": SERVER, "role": cluster_role()}
    task = {"package": "part", "operatorVersion": "1.0.0", "instanceName": "part"}
    tasks = [{"name": "child", "kind": "KudoOperator", "spec": task}]
    space.apply(
        resource("Secret", "outside", "v1", stringData={"word": IN_EVERY_LOG}),
        resource("Operator", "app"),
        operator_version(templates, {"deploy": plan(*templates)}, parameters, version="2"),
        operator_version(templates, {"deploy": plan(*templates, "child")}, parameters, tasks),
        resource("Operator", "part"),
        resource(
            "OperatorVersion",
            "part-1.0.0",
            spec={"operator": {"name": "part"}, "version": "1.0.0", "plans": {"deploy": {}}},
        ),
        instance("sibling", "2", phrase="of the sibling"),
    )
    for password in ("former-pw", "hunter2"):
        text = json.dumps(instance(password=password, phrase="open sesame"))
        space.kubectl("apply", "-f", "-", text=text)
        space.wait_ready()
    space.wait_ready("sibling")


@pytest.fixture
def crashing_controller(cluster):
    system = Space(cluster, "kudo-system")
    pod = resource("Pod", "ours", "v1", spec={"containers": [{"name": "main", "image": "app:1"}]})
    pod["metadata"] |= {
        "labels": {"app.kubernetes.io/name": "kudo-py"},
        "annotations": {POD_STATE: FAIL},
    }
    system.apply(resource("Namespace", system.name, "v1"))
    system.wait_for("ServiceAccount", "default")
    system.apply(pod)
    system.wait_for("Pod", "ours", lambda got: "CrashLoopBackOff" in str(got))
    yield
    system.delete("Pod", "ours")


def contents(folder):
    return {
        str(path.relative_to(folder)): (
            gzip.decompress(path.read_bytes()).decode()
            if path.suffix == ".gz"
            else path.read_text()
        )
        for path in folder.rglob("*")
        if path.is_file()
    }


@pytest.mark.usefixtures("crashing_controller")
def test_it_holds_this_instance_and_its_child_and_no_secret(kudo, space, cluster, tmp_path):
    install(space)
    space.apply(plan_run("none", inputs={"apiToken": "input-t0ken"}))
    space.apply(plan_run("none", "other", instance="sibling"))
    namesake = cluster.space()
    namesake.apply(operator_version({"role": cluster_role()}), instance())
    namesake.wait_ready()

    kudo(COLLECT, "-O", tmp_path / "diag", "--log-since", "1h30m")

    files = contents(tmp_path / "diag")
    own = "operator_app/instance_db"
    assert {name for name in files if not name.endswith("eventlist.yaml")} == {
        "version.yaml",
        "settings.yaml",
        *(f"kudo/pod_ours/{name}" for name in ("ours.yaml", "main.log.gz", "main.previous.log.gz")),
        "operator_app/app.yaml",
        "operator_app/operatorversion_app-1/app-1.yaml",
        *(
            f"{own}/{name}.yaml"
            for name in ("db", "planrunlist", "secretlist", "statefulsetlist", "clusterrolelist")
        ),
        f"{own}/pod_db-0/db-0.yaml",
        f"{own}/pod_db-0/main.log.gz",
        "operator_app/operator_part/part.yaml",
        "operator_app/operator_part/operatorversion_part-1.0.0/part-1.0.0.yaml",
        "operator_app/operator_part/instance_part/part.yaml",
    }
    everything = "\n".join(files.values())
    secrets = ("hunter2", "former-pw", "default-pw", "open sesame", "db-t0ken", IN_EVERY_LOG)
    for text in (*secrets, "input-t0ken", "sibling", namesake.name):
        assert text not in everything
        assert base64.b64encode(text.encode()).decode() not in everything
    assert files[f"{own}/pod_db-0/main.log.gz"] == "This node is simulated: [REDACTED] on it.\n"
    assert "value: fast" in files[f"{own}/pod_db-0/db-0.yaml"]
    assert "PlanFinished" in files[f"{own}/eventlist.yaml"]
    [secret] = kyaml.load(files[f"{own}/secretlist.yaml"], source="it")["items"]
    assert secret["data"] == {"url": "[REDACTED]"}
    assert (
        "db-0/log?container=main\\u0026sinceSeconds=5400"
        in cluster.control_plane.audit_log.read_text()
    )
    assert (tmp_path / "diag").stat().st_mode & 0o077 == 0


def test_a_password_that_was_rotated_away_stays_hidden(kudo, space, tmp_path):
    server = SERVER.replace("StatefulSet", "Deployment").replace("password", "phrase")
    server = server.replace("envFrom: [{secretRef: {name: outside}}]", "")
    body = instance()
    body["spec"]["parametersFrom"] = [{"name": "phrase", "secretKeyRef": {"name": "s", "key": "k"}}]
    space.apply(operator_version({"server": server}, parameters=[{"name": "phrase"}]), body)
    for phrase in ("swordfish", "open-sesame"):
        space.apply(resource("Secret", "s", "v1", stringData={"k": phrase}))
        space.wait_for("Deployment", "db", lambda got, phrase=phrase: phrase in str(got))
        space.wait_ready()

    kudo(COLLECT, "-O", tmp_path / "diag")

    files = contents(tmp_path / "diag")
    replica_sets = files["operator_app/instance_db/replicasetlist.yaml"]
    assert replica_sets.count("value: fast") == 2
    assert not [name for name, text in files.items() if "swordfish" in text or "sesame" in text]


def test_what_cannot_be_read_leaves_a_note(kudo, space, cluster, tmp_path):
    body = instance()
    body["spec"]["operatorVersion"]["name"] = "../../gone"
    space.apply(body)
    space.kubectl("create", "role", "read", "--verb=get", "--resource=instances.kudo.dev")
    space.kubectl("create", "rolebinding", "read", "--role=read", "--user=ada")

    as_ada = "--kubeconfig", cluster.control_plane.kubeconfig_for("ada")
    process = kudo.start(COLLECT, "-O", tmp_path / "diag", *as_ada)
    assert "Some Secrets could not be read" in process.communicate()[1]
    assert process.returncode == 0
    files = contents(tmp_path / "diag")
    assert "forbidden" in files["operator_unknown/instance_db/podlist.err"]
    assert "kind: Instance" in files["operator_unknown/instance_db/db.yaml"]
    assert [each.name for each in tmp_path.iterdir()] == ["diag"]


@pytest.mark.parametrize(
    ("more", "message"),
    [((), 'no Instance "db"'), (("-O", "."), "already exists"), (("--log-since", "1d"), "24h")],
)
def test_a_refusal_leaves_no_folder(kudo, tmp_path, more, message):
    assert message in kudo.error(COLLECT, "-O", tmp_path / "diag", *more)
    assert not (tmp_path / "diag").exists()


@pytest.mark.parametrize("zero", ["0", "0.0", "0s", "0h0m", ".0s"])
def test_a_duration_of_zero_is_no_mistake(kudo, tmp_path, zero):
    assert 'no Instance "db"' in kudo.error(COLLECT, "-O", tmp_path / "diag", "--log-since", zero)


def test_objects_in_another_namespace_are_collected_and_redacted(kudo, cluster, space, tmp_path):
    other, account = cluster.space(), f"--serviceaccount={space.name}:installer"
    other.kubectl("create", "rolebinding", "installer", "--clusterrole=cluster-admin", account)
    for each, word in (space, "of this namespace"), (other, IN_EVERY_LOG):
        each.apply(resource("Secret", "outside", "v1", stringData={"word": word}))
    server = SERVER.replace("  name: {{ name }}", f"  name: db\n      namespace: {other.name}", 1)
    manifest = instance(password="hunter2", phrase="open sesame")
    manifest["spec"]["serviceAccountName"] = "installer"
    parameters = [{"name": "password"}, {"name": "phrase"}]
    space.apply(operator_version({"server": server}, parameters=parameters), manifest)
    other.apply(operator_version({"theirs": workload("Deployment", "theirs")}), instance())
    space.wait_ready()
    other.wait_ready()

    kudo(f"{COLLECT} -O {tmp_path / 'diag'}")
    folder = tmp_path / "diag/operator_app/instance_db" / f"namespace_{other.name}"
    log = gzip.decompress((folder / "pod_db-0/main.log.gz").read_bytes()).decode()
    assert "[REDACTED]" in log
    assert IN_EVERY_LOG not in log
    assert (folder / "statefulsetlist.yaml").exists()
    assert not (folder / "deploymentlist.yaml").exists()
