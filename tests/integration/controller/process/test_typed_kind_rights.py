"""Typed kinds, with the rights and the policies of deploy/."""

import json

import pytest

from kudo_py.cli import main
from tests.support.manifests import HOLD, config_map, instance, plan, resource, workload
from tests.support.samples.package import write_package
from tests.support.samples.typed import (
    CRD,
    apply,
    comes_to,
    path_of,
    refused,
    typed,
    version_for,
    wait_ready,
    wait_told,
    wait_verdict,
)
from tests.support.servers.installed import kubeconfig_as

pytestmark = pytest.mark.usefixtures("replica")

CONTROLLER = "--as=system:serviceaccount:kudo-system:kudo-controller"
SIZE = {"name": "size", "value-type": "integer", "default": 1, "maximum": 9}
TEMPLATES = {"c": config_map(value="{{ params.size }}")}


@pytest.fixture
def kudo(cluster, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("KUDO_HOME", str(tmp_path / "home"))

    def run(space, line, *, code=0, account=""):
        kubeconfig = cluster.kubeconfig
        if account:
            token = space.kubectl("create", "token", account).stdout.strip()
            kubeconfig = kubeconfig_as(space, {"token": token})
        with pytest.raises(SystemExit) as caught:
            main([*line.split(), "-n", space.name, "--kubeconfig", str(kubeconfig)])
        said = "".join(capsys.readouterr())
        assert (caught.value.code or 0) == code, said
        return said

    return run


def test_the_life_of_a_typed_object(cluster, replica, space, system, kudo):
    parameters = [
        SIZE | {"description": "How many."},
        {"name": "disk", "default": "small", "immutable": True},
        {"name": "pass-word", "secret": True, "required": True},
    ]
    templates = TEMPLATES | {"job": workload("Job", state=HOLD)}
    plans = {"deploy": plan("c"), "backup": plan("done"), "cleanup": plan("job")}
    request = {"columns": ["size"], "scale": {"parameter": "size", "selector": {"role": "a"}}}
    system.apply(
        version_for(
            "Shop", request=request, templates=templates, plans=plans, parameters=parameters
        )
    )
    wait_verdict(system, "shop-1")
    space.kubectl("create", "rolebinding", "ada", "--clusterrole=admin", "--user=ada")
    space.apply(resource("Secret", "key", "v1", stringData={"key": "hidden-value"}))
    source = {
        "parametersFrom": [{"name": "pass-word", "secretKeyRef": {"name": "key", "key": "key"}}]
    }

    apply(space, typed("Shop", kudo=source), "--as=ada")
    body = wait_ready(space, "Shop")
    assert (body["spec"]["size"], body["spec"]["disk"], space.value()) == (1, "small", "1")
    assert body["status"]["planStatus"] == space.get("Instance")["status"]["planStatus"]
    assert "hidden-value" not in json.dumps(body)
    assert "How many. Default: 1." in comes_to(space, "explain", "shop.spec.size")
    assert "How many." in system.get("ConfigMap", "kudo-manual-shops")["data"]["usage"]
    assert "OperatorVersion: shop-1" in kudo(space, "man Shop", account="default")
    refused(space, typed("Shop", "other"), "Set spec.pass-word, or name it in")
    refused(space, typed("Shop", "other", "7", source), "Choose from: shop-1.")
    refused(space, typed("Shop", kudo=source, size=10), "less than or equal to 9")
    refused(space, typed("Shop", kudo=source, disk="large"), "It is immutable")

    space.kubectl("scale", "shop/db", "--replicas=3", "--as=ada")
    space.kubectl("wait", "shop/db", "--for=condition=Ready", "--timeout=100s")
    assert space.value() == "3"
    scale = space.kubectl("get", "shop/db", "--subresource=scale", "-o", "json").stdout
    assert json.loads(scale)["status"] == {"replicas": 3, "selector": "kudo.dev/instance=db,role=a"}
    row = space.kubectl("get", "shops", "--no-headers").stdout.split()
    assert row[:6] == ["db", "shop-1", "3", "deploy", "COMPLETE", "True"]

    def denied(words, *arguments):
        comes_to(space, *arguments, "--dry-run=server", refusal=words)

    edit = ("patch", "instance/db", "--type=merge", "-p", '{"spec": {"parameters": {"size": 7}}}')
    denied("takes its spec from the typed object", *edit)
    lie = ("--subresource=status", "--type=merge", "-p", '{"status": {"replicas": 8}}')
    denied("Only the controller", "patch", "shop/db", *lie, "--as=ada")
    system.wait_for(
        CRD,
        "shops.operators.kudo.dev",
        lambda crd: '"true"' in json.dumps(crd["metadata"]["annotations"]),
    )
    denied("Objects of this kind exist", "delete", "crd", "shops.operators.kudo.dev")

    direct = '{"spec": {"planExecution": {"planName": "backup", "uid": "direct"}}}'
    space.kubectl("patch", "instance/db", "--type=merge", "-p", direct, "--as=ada")
    space.wait_status(lambda got: (got.run.uid, got.run.status) == ("direct", "COMPLETE"))
    asked = {"planExecution": {"planName": "backup", "uid": "typed"}}
    space.patch(path_of("Shop"), "db", {"spec": {"kudo": asked}})
    space.wait_for(
        path_of("Shop"),
        "db",
        lambda got: (
            (got["status"]["run"]["uid"], got["status"]["run"]["status"]) == ("typed", "COMPLETE")
        ),
    )

    space.delete(path_of("Shop"))
    wait_told(space, "Shop", 'Plan "cleanup"')
    space.steer("db", "ready")
    space.wait_gone(path_of("Shop"))
    assert space.get("Instance") is None


def test_versions_share_a_kind_unless_one_would_invalidate_an_object(space, system):
    def version(number, *parameters, **more):
        return version_for("Bank", number, templates=TEMPLATES, parameters=parameters, **more)

    system.apply(version("1", SIZE, {"name": "old", "default": "a"}))
    wait_verdict(system, "bank-1")
    apply(space, typed("Bank", size=5, old="b"))
    wait_ready(space, "Bank")
    schema = system.get(CRD, "banks.operators.kudo.dev")["spec"]

    system.apply(version("2", SIZE | {"maximum": 3}), version("1", SIZE, operator="rival"))
    message = wait_verdict(system, "bank-2", "Incompatible")
    assert "1 stored object of the kind Bank: spec.size" in message
    assert space.name not in message
    system.wait_event("Incompatible", f"{space.name}/db")
    assert 'belongs to the operator "bank"' in wait_verdict(system, "rival-1", "KindTaken")
    space.apply(version("3", SIZE))
    wait_verdict(space, "bank-3", "NotShared")
    assert system.get(CRD, "banks.operators.kudo.dev")["spec"] == schema

    def name(version):
        space.patch(
            path_of("Bank"), "db", {"spec": {"kudo": {"operatorVersion": {"name": version}}}}
        )

    for other, words in (
        ("rival-1", "is refused"),
        ("bank-3", "Waiting"),
        ("bank-2", "is refused"),
    ):
        name(other)
        wait_told(space, "Bank", words)
    assert space.get("Instance")["spec"]["operatorVersion"]["name"] == "bank-1"

    space.patch(path_of("Bank"), "db", {"spec": {"size": 2}})
    assert wait_ready(space, "Bank")["status"]["completed"]["operatorVersion"] == "bank-2"
    system.delete("OperatorVersion", "bank-1")
    system.apply(version("4", SIZE | {"default": 4}, {"name": "new", "default": "b"}))
    wait_verdict(system, "bank-4")
    apply(space, typed("Bank", "young", "4", new="c"))
    apply(space, typed("Bank", "elder", "2"))
    wait_ready(space, "Bank", "young")
    wait_ready(space, "Bank", "elder")
    assert (space.value("young"), space.value("elder")) == ("4", "1")
    assert space.get("Instance", "young")["spec"]["parameters"] == {"new": "c"}
    assert space.get(path_of("Bank"))["spec"].keys() == {"kudo", "size", "old"}


def test_an_instance_is_adopted_when_offered_and_outlives_an_orphaning_and_the_crd(space, system):
    version = version_for("Farm", templates=TEMPLATES, parameters=[SIZE])
    plain = instance(size=4)
    plain["spec"]["operatorVersion"]["name"] = "farm-1"
    system.apply(version)
    space.apply(version, plain)
    space.wait_ready()
    uid = space.get("ConfigMap")["metadata"]["uid"]
    wait_verdict(system, "farm-1")

    apply(space, typed("Farm"))
    wait_told(space, "Farm", "exists, and is left alone")
    space.delete(path_of("Farm"))
    space.wait_gone(path_of("Farm"))
    space.annotate("Instance", "db", "kudo.dev/adopt", "true")
    space.apply(typed("Farm"))
    wait_told(space, "Farm", "Copy its values of: size.")
    space.apply(typed("Farm", size=4), typed("Farm", "second"))
    wait_ready(space, "Farm")
    wait_ready(space, "Farm", "second")
    assert space.get("Instance")["spec"]["operatorVersion"]["namespace"] == "kudo-system"

    def wait_free(name):
        space.wait_for("Instance", name, lambda got: "ownerReferences" not in got["metadata"])

    space.delete(path_of("Farm"), cascade="Orphan")
    wait_free("db")
    # In place of the garbage collector, which learns of a new kind only every 30 s.
    release = '{"metadata": {"finalizers": null}}'
    space.kubectl("patch", "farm/db", "--type=merge", "-p", release, check=False)

    crd = system.get(CRD, "farms.operators.kudo.dev")["metadata"]
    bindings = "validatingadmissionpolicybinding", "kudo-kinds-in-use", "kudo-uninstall-guard"
    actions = '{{"spec": {{"validationActions": ["{}"]}}}}'.format
    system.kubectl("patch", *bindings, "--type=merge", "-p", actions("Warn"))
    try:
        comes_to(system, "delete", "crd", crd["name"], "--wait=false")
    finally:
        system.kubectl("patch", *bindings, "--type=merge", "-p", actions("Deny"))
    wait_free("second")
    system.wait_for(CRD, crd["name"], lambda got: got["metadata"]["uid"] != crd["uid"])
    apply(space, typed("Farm", "third"))
    wait_ready(space, "Farm", "third")
    assert space.names("Instance") == {"db", "second", "third"}
    assert (space.get("ConfigMap")["metadata"]["uid"], space.value()) == (uid, "4")


def test_the_controller_writes_no_crd_but_its_own(system):
    def crd(group, **labels):
        names = {"kind": "Mine", "plural": "mines"}
        schema = {"openAPIV3Schema": {"type": "object"}}
        versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
        spec = {"group": group, "scope": "Namespaced", "names": names, "versions": versions}
        body = resource(CRD, f"mines.{group}", "apiextensions.k8s.io/v1", spec=spec)
        body["metadata"]["labels"] = labels
        return body

    def denied(verb, manifest):
        arguments = (verb, "-f", "-", "--dry-run=server", CONTROLLER)
        comes_to(system, *arguments, manifest=manifest, refusal="only its own CRDs")

    ours = {"kudo.dev/kind-of": "mine"}
    denied("create", crd("example.com", **ours))
    system.apply(crd("operators.kudo.dev"), version_for("Mine", plans={"deploy": plan("done")}))
    denied("replace", crd("operators.kudo.dev", **ours))
    assert "a CRD of that name exists" in wait_verdict(system, "mine-1", "KindTaken")
    system.delete(CRD, "mines.operators.kudo.dev")
    wait_verdict(system, "mine-1")


def test_the_commands_act_on_the_typed_object(space, system, kudo, tmp_path):
    def package(version, *edits):
        asks = "templateEngine: jinja", "templateEngine: jinja\ncustomResource: {kind: Web}"
        return write_package(tmp_path / version, asks, ("1.0.0", version), *edits)

    kudo(system, f"install {package('1.0.0')} --skip-instance")
    wait_verdict(system, "web-1.10-1.0.0")
    apply(space, typed("Web", version="1.10-1.0.0", replicas=0))
    wait_ready(space, "Web")

    assert "ready" in kudo(space, "update --instance db -p greeting=hi --wait")
    assert space.get("ConfigMap")["data"]["greeting"] == "hi"
    assert space.get(path_of("Web"))["spec"]["greeting"] == "hi"
    kudo(space, "rollback --instance db --wait")
    assert "greeting" not in space.get(path_of("Web"))["spec"]
    assert space.get("ConfigMap")["data"]["greeting"] == "hello"

    def diff(code, *manifests):
        (file := tmp_path / "web.json").write_text("\n---\n".join(map(json.dumps, manifests)))
        return kudo(space, f"diff -f {file}", code=code)

    def web(name="db", version="1.10-1.0.0", **values):
        return typed("Web", name, version, **{"replicas": 0} | values)

    diff(0, web())
    assert "+  greeting: hey" in diff(1, web(greeting="hey"))
    assert "create: ConfigMap" in diff(1, web("new"))
    assert "must be of type integer" in diff(255, web(replicas="many"))
    assert 'no kind "Wbe"' in diff(255, web() | {"kind": "Wbe"})
    assert "Waiting for OperatorVersion" in diff(255, web(version="next"))
    newer = system.get("OperatorVersion", "web-1.10-1.0.0")
    newer["metadata"] = {"name": "web-next", "namespace": system.name}
    assert "would run (Upgrade)" in diff(1, web(version="next"), newer)

    strict = package("2.0.0", ("type: integer", "type: integer\n    minimum: 1"))
    said = kudo(system, f"install {strict} --skip-instance", code=255)
    assert (
        f"must be at least 1. Change the objects first, or the version. See {space.name}/db" in said
    )
    assert system.get("OperatorVersion", "web-1.10-2.0.0") is None
    kudo(space, f"install {strict} --instance plain")

    upgrade = f"upgrade {package('3.0.0')} --instance db"
    said = kudo(space, upgrade, code=255)
    assert kudo(space, f"{upgrade} --dry-run", code=255) == said
    assert "--skip-instance -n kudo-system" in said
    assert "kubectl patch web db" in said
    kudo(space, "uninstall --instance db --wait")
    assert (space.names(path_of("Web")), space.names("Instance")) == (set(), {"plain"})
