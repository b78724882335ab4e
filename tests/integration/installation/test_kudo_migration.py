"""`kudo init --upgrade` over an installation of KUDO. Each test has a cluster of its own."""

from pathlib import Path

import pytest

from kudo_py import kyaml
from kudo_py.api import uninstall_guard
from kudo_py.api.crds import definitions
from kudo_py.installation.kudo_migration.findings import FindingCategory
from kudo_py.sandbox import ControlPlane, SimulatedNode
from tests.support.cluster import Cluster
from tests.support.manifests import cluster_role, config_map, instance, operator_version, plan
from tests.support.paths import REPOSITORY
from tests.support.samples.typed import comes_to
from tests.support.servers.installed import Replica
from tests.support.space import Space
from tests.support.stored import read_scenario, restore

MANAGER = "kudo-controller-manager"
WEBHOOKS = "admissionregistration.k8s.io/v1/MutatingWebhookConfiguration"
WEBHOOK = "kudo-manager-instance-admission-webhook-config"
OBJECT = "apiVersion: {}\nkind: {}\nmetadata:\n  name: x\n{}"
DELETE_CRD = "delete", "crd", "instances.kudo.dev", "--dry-run=server"
RBAC = "rbac.authorization.k8s.io/v1"


@pytest.fixture
def plane(tmp_path):
    with (
        ControlPlane(tmp_path / "plane", crds=False, audit_log=True) as control_plane,
        SimulatedNode(control_plane.kubeconfig),
    ):
        yield control_plane


@pytest.fixture
def system(plane):
    with Cluster(plane, controller=False) as cluster:
        yield Space(cluster, "kudo-system")


def define(system, crds=None):
    """By default KUDO's three, with schemas that are not ours and that keep everything."""
    if crds is None:
        crds = [crd for crd in definitions() if crd["spec"]["names"]["kind"] != "PlanRun"]
        for crd in crds:
            schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
            [version] = crd["spec"]["versions"]
            version["schema"] = {"openAPIV3Schema": schema}
    for crd in crds:
        system.create(crd)
    system.kubectl("wait", "--for=condition=Established", "crd", "--all")


def start_kudo(system):
    system.apply(Path(__file__).with_name("kudo.yaml").read_text())
    system.wait_for("Pod", f"{MANAGER}-0")


def without_our_webhook(system):
    """No simulated pod answers at the Service's address."""
    system.kubectl(
        "delete", "service/kudo-controller", "validatingwebhookconfiguration/kudo-validation"
    )


def leave(space, name, state="COMPLETE", version="1", **spec):
    """An Instance whose `deploy` KUDO left in that state."""
    body = instance(name, version)
    body["spec"] |= spec
    if state == "IN_PROGRESS":
        body["spec"]["planExecution"] = {"planName": "deploy", "uid": "first"}
    space.create(body)
    ran = {"name": "deploy", "uid": "first", "status": state, "message": "No disk."}
    space.patch("Instance", name, {"status": {"planStatus": {"deploy": ran}}}, "status")


def package(version, *texts, **more):
    templates = {f"t{number}": text for number, text in enumerate(texts)}
    return operator_version(templates, version=version, engine=None, **more)


def findings(output):
    """The lines under each heading."""
    found, lines = {}, []
    for line in output.splitlines():
        if line.startswith("  "):
            lines.append(line.strip())
        elif line.removesuffix(":") in list(FindingCategory):
            found[FindingCategory(line.removesuffix(":"))] = lines = []
        else:
            lines = []
    return found


def writes(plane):
    entries = plane.audit_log.read_text().splitlines()
    ours = [line for line in entries if '"kudo-cli"' in line and "dryRun=All" not in line]
    return [
        line for line in ours if not any(f'"verb":"{verb}"' in line for verb in ("get", "list"))
    ]


def test_a_dry_run_says_what_would_change_or_break(init, plane, system):
    define(system)
    space = system.cluster.space()
    nodes = "rules: [{apiGroups: [''], resources: [nodes], verbs: [get]}]"
    pods = "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]"
    packages = {
        "1": [config_map("{{ .Name }}"), OBJECT.format(RBAC, "Role", pods).replace("x", "pods")],
        "old": [
            OBJECT.format("policy/v1beta1", "PodDisruptionBudget", ""),
            OBJECT.format("policy/v1beta1", "PodSecurityPolicy", ""),
        ],
        "fixed": [config_map("same"), config_map("differs", "{{ .Name }}")],
        "wide": [
            cluster_role("x"),
            OBJECT.format("v1", "ResourceQuota", ""),
            OBJECT.format(RBAC, "Role", nodes),
            OBJECT.format(RBAC, "RoleBinding", "roleRef: {kind: ClusterRole, name: cluster-admin}"),
        ],
    }
    space.apply(*(package(version, *texts) for version, texts in packages.items()))
    space.apply(package("unused", plans={"deploy": plan("absent")}))
    for name, state in {"done": "COMPLETE", "busy": "IN_PROGRESS", "bad": "FATAL_ERROR"}.items():
        leave(space, name, state)
    for version in ("old", "wide", "gone"):
        leave(space, version, version=version)
    for name in ("one", "two"):
        leave(space, name, version="fixed")
    leave(
        Space(system.cluster, "default"),
        "guest",
        operatorVersion={"name": "app-1", "namespace": space.name},
    )
    start_kudo(system)

    refused = init(fails=True)
    assert "kudo init --upgrade --dry-run" in refused.err
    assert refused.out == ""
    out = init("--upgrade --dry-run").out
    printed = init("--upgrade --dry-run -o yaml")
    assert (printed.out, printed.err) == (init("--dry-run -o yaml").out, out)
    assert writes(plane) == []

    assert f"statefulset kudo-system/{MANAGER} deleted (dry run)" in out
    assert f"{WEBHOOK} deleted (dry run)" in out
    assert "instances.kudo.dev configured (dry run)" in out
    found, here = findings(out.replace(f"instance {space.name}/", "")), space.name
    assert "absent" in found.pop(FindingCategory.BROKEN)[0]
    assert found.pop(FindingCategory.HELD)[0].startswith(
        'gone: Waiting for OperatorVersion "app-gone"'
    )
    assert found == {
        FindingCategory.RUNS: ['busy: plan "deploy" resumes'],
        FindingCategory.FAILED: ['bad: plan "deploy": No disk.'],
        FindingCategory.CONVERTED: [
            "old: t0.yaml: PodDisruptionBudget policy/v1beta1 becomes policy/v1"
        ],
        FindingCategory.UNSERVED: ["old: t1.yaml: PodSecurityPolicy policy/v1beta1"],
        FindingCategory.CLASHES: [
            "two: t1.yaml: ConfigMap differs is also rendered by one. "
            "It cannot be shared, since it differs in data.value."
        ],
        FindingCategory.RIGHTS: [
            f'instance default/guest: its OperatorVersion is in namespace "{here}"',
            "wide: t0.yaml: ClusterRole x is cluster-scoped",
            'wide: t1.yaml: ResourceQuota x takes "create resourcequotas", which `admin` lacks',
            'wide: t2.yaml: Role x grants "get nodes", which `admin` lacks',
            'wide: t3.yaml: RoleBinding x grants "* *.*", which `admin` lacks',
        ],
    }

    system.kubectl("apply", "-k", REPOSITORY / "deploy/kudo-compatible")
    assert FindingCategory.RIGHTS not in findings(init("--upgrade --dry-run").out)


def test_ours_starts_only_when_theirs_has_gone_and_misses_no_edit(init, plane, system):
    define(system)
    space = system.cluster.space()
    settings = config_map("{{ .Name }}", "{{ .Params.X }}")
    space.apply(package("1", settings, parameters=[{"name": "X", "default": "old"}]))
    leave(space, "db")
    leave(space, "edited")
    start_kudo(system)
    system.patch("Pod", f"{MANAGER}-0", {"metadata": {"finalizers": ["example.com/hold"]}})

    for _ in range(2):
        assert "manager is still there" in init("--upgrade --wait-timeout 1", fails=True).err
    assert system.get("Deployment", "kudo-controller") is None
    assert system.get(WEBHOOKS, WEBHOOK)
    assert writes(plane)

    system.patch("Pod", f"{MANAGER}-0", {"metadata": {"finalizers": None}})
    out = init("--upgrade").out
    assert out.index(f"{WEBHOOK} deleted") < out.index("deployment kudo-controller created")
    assert "  clusterrolebinding kudo-manager-rolebinding" in out
    assert (system.get("StatefulSet", MANAGER), system.get(WEBHOOKS, WEBHOOK)) == (None, None)
    assert init("--upgrade").effects == init().effects == {"unchanged"}

    without_our_webhook(system)
    space.patch("Instance", "edited", {"spec": {"parameters": {"X": "new"}}})
    with Replica(system.cluster):
        assert [run.uid for run in space.wait_message("healthy").runs] == ["first"]
        assert space.wait_for("ConfigMap", "edited")["data"] == {"value": "new"}


def test_an_edit_before_ours_starts_runs_the_plan_that_it_calls_for(init, system):
    define(system)
    space, names = system.cluster.space(), ("resized", "upgraded", "same")
    parameters = [{"name": "SIZE", "default": "1", "trigger": "resize"}]
    parameters += [{"name": "UNSET", "required": False}]
    plans = {name: plan("done") for name in ("deploy", "update", "upgrade", "resize")}
    space.apply(*(package(each, plans=plans, parameters=parameters) for each in "12"))
    for name in names:
        leave(space, name)
    start_kudo(system)
    init("--upgrade")
    without_our_webhook(system)
    space.patch("Instance", "resized", {"spec": {"parameters": {"SIZE": "2"}}})
    space.patch("Instance", "upgraded", {"spec": {"operatorVersion": {"name": "app-2"}}})
    with Replica(system.cluster):
        ran = [sorted(run.plan for run in space.wait_message("healthy", n).runs) for n in names]
    assert ran == [["deploy", "resize"], ["deploy", "upgrade"], ["deploy"]]


def test_undoing_a_takeover_whose_controller_never_ran_deletes_no_instance(init, system):
    define(system)
    leave(system.cluster.space(), "db")
    start_kudo(system)
    init("--upgrade")
    comes_to(system, *DELETE_CRD, refusal=uninstall_guard.NAME)


def test_applied_beside_kudo_ours_guards_the_crds_and_does_not_start(system):
    define(system)
    space = system.cluster.space()
    space.apply(package("1", config_map("x")))
    leave(space, "db")
    start_kudo(system)
    system.kubectl("apply", "-k", REPOSITORY / "deploy")
    replica = Replica(system.cluster)
    replica.start(until="Take over with `kudo init --upgrade`")
    assert replica.wait() != 0
    assert space.status().run is None
    comes_to(system, *DELETE_CRD, refusal=uninstall_guard.NAME)


def test_over_the_crds_and_objects_of_kudo_itself(corpus, init, system):
    define(system, kyaml.load_all((corpus / "stored/crds.yaml").read_text(), source="crds.yaml"))
    folders = sorted(each for each in (corpus / "stored").iterdir() if each.is_dir())
    spaces = {folder.name: system.cluster.space() for folder in folders}
    for folder in folders:
        restore(spaces[folder.name], read_scenario(folder))
    start_kudo(system)

    def stored():
        kinds = ("Operator", "OperatorVersion", "Instance")
        bodies = [body for space in spaces.values() for kind in kinds for body in space.list(kind)]
        return [(each["spec"], each.get("status", {}).get("planStatus")) for each in bodies]

    before = stored()
    found = findings(init("--upgrade").out)
    assert stored() == before
    without_our_webhook(system)
    [resumed], [failed] = found[FindingCategory.RUNS], found[FindingCategory.FAILED]
    assert spaces.pop("01-deploy-in-progress").name in resumed
    assert spaces.pop("04-fatal-error").name in failed
    with Replica(system.cluster):
        for space in spaces.values():
            ran = {plan.uid for plan in space.status("demo").plan_status.values()} - {""}
            assert {run.uid for run in space.wait_status(lambda got: got.run, "demo").runs} == ran
