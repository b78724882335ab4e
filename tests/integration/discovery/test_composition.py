"""The tree below an object, for our kinds and for anyone's."""

import asyncio
import json

import pytest

from kudo_py.api import well_known
from kudo_py.discovery.composition import query_cache
from kudo_py.discovery.reader import Reader
from kudo_py.kube import ApiError
from tests.integration.discovery.trees import (
    API,
    FOREIGN,
    GROUP,
    ask,
    audited,
    comes_to,
    make,
    outline,
    owned,
    refusal,
    user_who_may,
)
from tests.support.cli import Kudo
from tests.support.manifests import (
    FAIL,
    claim,
    cluster_role,
    config_map,
    instance,
    operator_version,
    plan,
    plan_run,
    resource,
    workload,
)
from tests.support.samples import typed

CLAIMS = (
    "volumeClaimTemplates: [{metadata: {name: data}, "
    "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
)
CRON_JOB = """
    apiVersion: batch/v1
    kind: CronJob
    metadata: {name: sweep}
    spec:
      schedule: "@daily"
      suspend: true
      jobTemplate:
        spec:
          template:
            spec: {restartPolicy: Never, containers: [{name: main, image: "app:1"}]}
    """
BARROW = f"{{apiVersion: {API}, kind: Barrow, metadata: {{name: barrow}}}}"


@pytest.fixture(scope="module", autouse=True)
def foreign_kinds(cluster):
    space = cluster.space()
    for kind, annotation in FOREIGN.items():
        schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        version = {"name": "v1", "served": True, "storage": True}
        spec = {
            "group": GROUP,
            "scope": "Cluster" if kind == "Region" else "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
        }
        crd = resource(typed.CRD, f"{kind.lower()}s.{GROUP}", "apiextensions.k8s.io/v1", spec=spec)
        crd["metadata"]["annotations"] = {well_known.COMPOSITION: annotation} if annotation else {}
        space.apply(crd)
    typed.comes_to(space, "get", ",".join(f"{kind.lower()}s.{GROUP}" for kind in FOREIGN))


@pytest.fixture(scope="module")
def stack(cluster):
    """A typed object with one of everything below it, beside an Instance that is not its."""
    space = cluster.space()
    child = {"name": "child", "kind": "KudoOperator"}
    child["spec"] = {"package": "app", "operatorVersion": "1"}
    templates = {
        "role": cluster_role(),
        "settings": config_map(),
        "web": workload("Deployment", "web"),
        "sweep": CRON_JOB,
        "barrow": BARROW,
        "dump": workload("Job", "dump"),
        "archive": claim("archive"),
    }
    plans = {
        "deploy": plan(["child", "role", "settings", "web", "sweep", "barrow"]),
        "backup": plan(["archive", "dump"]),
    }
    password = [{"name": "password", "generate": True}]
    space.apply(
        operator_version({"db": workload("StatefulSet", spec=CLAIMS)}),
        instance("bystander"),
        typed.version_for(
            "Emporium",
            templates=templates,
            plans=plans,
            tasks=[child],
            parameters=password,
            drift="report",
        ),
    )
    typed.wait_verdict(space, "emporium-1")
    typed.apply(space, typed.typed("Emporium"))
    typed.wait_ready(space, "Emporium")
    space.apply(plan_run("backup"))
    space.kubectl("create", "job", "swept", "--from=cronjob/sweep")
    make(space, "ConfigMap", "receipt", space.get(f"{API}/Barrow", "barrow"))
    space.wait_for("Job", "swept", lambda job: job["status"].get("completionTime"))
    space.wait_plan_run()
    space.wait_for("PlanRun", "run", lambda run: run["metadata"].get("labels"))
    space.wait_ready("bystander")
    return space


def test_the_tree_goes_all_the_way_down_and_lists_each_kind_once(stack):
    expected = [
        "emporium db",
        "  Instance db",
        "    Barrow barrow",
        "      ConfigMap receipt",
        f"    ClusterRole {stack.name}-db",
        "    ConfigMap db",
        "    CronJob sweep",
        "      Job swept",
        "        Pod",
        "    Deployment web",
        "      ReplicaSet",
        "        Pod",
        "    Instance db-app",
        "      StatefulSet db-app",
        "        Pod",
        "          PersistentVolumeClaim data-db-app-0",
        "    PlanRun run",
        "      Job dump",
        "        Pod",
        "      PersistentVolumeClaim archive [Waiting]",
        "    Secret db-kudo-kept",
        "    Secret db-kudo-values",
    ]
    comes_to(stack, "Emporium", "db", expected)
    roots, selectors = audited(stack, "Emporium", "db")
    places = {node["Kind"]: node["Namespace"] for node in roots[0]["Children"][0]["Children"]}
    assert (places["ClusterRole"], places["ConfigMap"]) == ("", stack.name)
    assert "events" not in selectors
    assert outline(ask(stack, "PlanRun", "run"))[:2] == ["planrun run", "  Job dump"]


def test_below_our_own_kinds_every_list_has_a_selector(stack):
    roots, selectors = audited(stack, "Instance", "bystander")
    assert outline(roots)[-1] == "      PersistentVolumeClaim data-bystander-0"
    ours = "kudo.dev/instance in (bystander)"
    assert selectors == {
        "persistentvolumeclaims": [f"app in (bystander),{ours}"],
        "planruns": [ours],
        "pods": [f"app in (bystander),{ours}"],
        "secrets": ["kudo.dev/secrets-of in (bystander)"],
    }


def test_all_instances_at_once_give_the_same_trees(stack, monkeypatch):
    each = [ask(stack, "Instance", name)[0] for name in ("bystander", "db", "db-app")]
    assert audited(stack, "Instance", "*")[0] == each
    monkeypatch.setattr(query_cache, "LIST_THRESHOLD", 0)
    roots, selectors = audited(stack, "Instance", "*")
    assert roots == each
    assert "statefulsets" in selectors
    assert ask(stack, "Instance", "nobody") == ask(stack, "Garbled", "*") == []


def test_a_caller_sees_only_what_they_may_read(stack):
    barely = user_who_may(stack, ("get", "emporiums"))
    assert outline(ask(stack, "Emporium", "db", barely)) == ["emporium db"]
    assert refusal(stack, "Emporium", "*", barely)[0] == 403
    assert refusal(stack, "Instance", "nobody", barely)[0] == 403

    # The pods of a hidden Deployment stay hidden with it.
    some = user_who_may(stack, ("get list", "instances statefulsets pods barrows configmaps"))
    assert outline(ask(stack, "Instance", "db", some)) == [
        "instance db",
        "  Barrow barrow",
        "    ConfigMap receipt",
        "  ConfigMap db",
        "  Instance db-app",
        "    StatefulSet db-app",
        "      Pod",
    ]


def test_only_metadata_is_read_where_that_will_do(stack):
    class Watched(Reader):
        bodies = []

        async def get(self, *arguments, **options):
            self.bodies.append(body := await super().get(*arguments, **options))
            return body

        async def list(self, *arguments, **options):
            self.bodies += (bodies := await super().list(*arguments, **options))
            return bodies

    ask(stack, "Instance", "db", Watched(stack.cluster.client))
    whole = [body for body in Watched.bodies if body.keys() - {"apiVersion", "kind", "metadata"}]
    brief = {body["kind"] for body in Watched.bodies} - {body["kind"] for body in whole}
    assert brief >= {"ClusterRole", "ConfigMap", "Secret"}
    assert not [body for body in whole if "bystander" in body["metadata"]["name"]]


def test_what_is_gone_failed_or_left_behind_is_shown(space):
    templates = {
        "gone": config_map("gone"),
        "taken": config_map("taken"),
        "db": workload("StatefulSet", spec=CLAIMS),
        "job": workload("Job", "job", FAIL, spec="backoffLimit: 0"),
    }
    space.apply(operator_version(templates, drift="report"), instance())
    space.wait_stalled()
    space.delete("ConfigMap", "gone")
    space.delete("ConfigMap", "taken")
    make(space, "ConfigMap", "taken")
    space.patch("StatefulSet", "db", {"spec": {"replicas": 0}})
    expected = [
        "instance db [Failed]",
        "  ConfigMap gone [Missing]",
        "  ConfigMap taken [Missing]",
        "  Job job [Failed]",
        "    Pod [Failed]",
        "  StatefulSet db",
        "    PersistentVolumeClaim data-db-0",
    ]
    comes_to(space, "Instance", "db", expected)


def test_a_foreign_kind_has_what_its_annotation_names_or_else_all_that_it_owns(space):
    region = make(space, "Region", space.name)
    make(space, "Region", f"{space.name}-east", region)
    down = {"conditions": [{"type": "Ready", "status": "False", "message": "no \x1b[2J stock"}]}
    shop = make(space, "Storefront", "shop", region, status=down)
    make(space, "Secret", "undeclared", shop)
    space.apply(operator_version({"settings": config_map()}), owned(instance(), shop))
    barrow = make(space, "Barrow", "barrow", shop)
    make(space, "Region", f"{space.name}-yard", shop, barrow)  # Only a Storefront asks for these.
    make(space, "Secret", "card", barrow, stringData={"number": "4111"})
    # Another UID. The garbage collector cannot look that version up, and so leaves the reference.
    namesake = {"apiVersion": f"{GROUP}/v0", "metadata": {"name": "shop", "uid": "earlier"}}
    make(space, "ConfigMap", "stale", shop | namesake)
    space.wait_ready()
    assert outline(ask(space, "Region", space.name)) == [
        f"region {space.name}",
        f"  Region {space.name}-east",
        "  Storefront shop [Waiting]",
        "    Barrow barrow",
        "      Secret card",
        "    Instance db",
        "      ConfigMap db",
        f"    Region {space.name}-yard",
    ]

    kudo = Kudo(space)
    assert kudo("composition storefronts shop") == [
        r"Storefront shop [Waiting] (no \x1b[2J stock)",
        "├── Barrow barrow [Healthy]",
        "│   └── Secret card [Healthy]",
        "├── Instance db [Healthy]",
        "│   └── ConfigMap db [Healthy]",
        f"└── Region {space.name}-yard [Healthy]",
    ]
    printed = json.loads("".join(kudo("composition Storefront * -o json")))
    assert printed == ask(space, "Storefront", "shop")
    assert kudo("composition Barrow barrow -o mermaid")[:3] == [
        "flowchart LR",
        '  n0["Barrow barrow<br>Healthy"]:::Healthy',
        '  n0 --> n1["Secret card<br>Healthy"]:::Healthy',
    ]
    assert 'There is no Barrow "nobody" in namespace' in kudo.error("composition Barrow nobody")


def test_a_cycle_ends_and_bad_input_is_named(space):
    egg = make(space, "Barrow", "egg")
    hen = make(space, "Barrow", "hen", egg)
    make(space, "Barrow", "egg", hen, egg)
    assert outline(ask(space, "Barrow", "egg")) == ["barrow egg", "  Barrow hen"]

    make(space, "ConfigMap", "found", make(space, "Garbled", "garbled", hen))
    code, message = refusal(space, "Garbled", "garbled")
    assert code == 422
    assert (
        f'{well_known.COMPOSITION} of the CRD "garbleds.{GROUP}" holds "Deployment; Service"'
        in message
    )
    garbled = ask(space, "Barrow", "hen")[0]["Children"][1]
    assert [(node["Name"], node["Status"]) for node in garbled["Children"]] == [
        ("*", f"Unknown: {message}"),
        ("found", "Healthy"),
    ]

    make(space, "Misspelt", "misspelt")
    (doubt,) = ask(space, "Misspelt", "misspelt")[0]["Children"]
    assert doubt["Kind"] == "Deploymnet"
    assert doubt["Status"].endswith('Did you mean "Deployment"?')

    assert refusal(space, "Barow", "egg")[0] == 404
    for name, namespace in (("", space.name), ("barrow/egg", space.name), ("egg", "..")):
        assert refusal(space, "Barrow", name, namespace=namespace)[0] == 400


def test_a_kind_whose_server_fails_or_hangs_costs_only_itself(space, monkeypatch):
    class Unlucky(Reader):
        async def list(self, kind, *arguments, **options):
            if kind.name == "Garbled":
                raise ApiError(503, "service unavailable")
            if kind.name == "Misspelt":
                await asyncio.Event().wait()
            return await super().list(kind, *arguments, **options)

    make(space, "ConfigMap", "receipt", make(space, "Barrow", "barrow"))
    monkeypatch.setattr(query_cache, "READ_TIMEOUT_SECONDS", 1)
    lines = outline(ask(space, "Barrow", "barrow", Unlucky(space.cluster.client)))
    assert {"  ConfigMap receipt", "  Garbled * [Unknown]", "  Misspelt * [Unknown]"} <= set(lines)


def test_a_dead_api_service_changes_nothing(space):
    make(space, "ConfigMap", "receipt", make(space, "Barrow", "barrow"))
    api, name = "apiregistration.k8s.io/v1", f"v1.dead.{GROUP}"
    spec = {"group": f"dead.{GROUP}", "version": "v1", "versionPriority": 1}
    spec |= {"groupPriorityMinimum": 1, "service": {"namespace": space.name, "name": "none"}}
    space.apply(resource("APIService", name, api, spec=spec))
    try:
        space.wait_for(f"{api}/APIService", name, lambda got: got["status"].get("conditions"))
        assert outline(ask(space, "Barrow", "barrow")) == ["barrow barrow", "  ConfigMap receipt"]
    finally:
        space.delete(f"{api}/APIService", name)
