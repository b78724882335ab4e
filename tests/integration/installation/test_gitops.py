"""examples/gitops, applied as a GitOps tool would, and judged by its health check for Argo CD."""

import json
import re
import shutil

import pytest
from lupa.lua51 import LuaRuntime  # Argo CD's dialect.

from kudo_py import kyaml
from tests.support.cli import Kudo
from tests.support.manifests import (
    HOLD,
    POD_STATE,
    instance,
    operator_version,
    plan,
    plan_run,
    step,
    workload,
)
from tests.support.paths import REPOSITORY

EXAMPLE = REPOSITORY / "examples/gitops"
CLIENT_SIDE = ()
SERVER_SIDE = ("--server-side",)
ANOTHER_TOOL = ("--server-side", "--field-manager=kustomize-controller")


def built(space, folder):
    return space.kubectl("kustomize", EXAMPLE / folder).stdout


@pytest.fixture
def files(space, tmp_path):
    """The example's OperatorVersion, Instance and PlanRun, moved to the test's namespace."""
    written = []
    for folder in ("operators", "apps/shop"):
        text = built(space, folder)
        for namespace in ("kudo-system", "shop"):
            text = text.replace(f"namespace: {namespace}", f"namespace: {space.name}")
        for body in kyaml.load_all(text, source=folder):
            if body["kind"] != "Namespace":
                written.append(tmp_path / f"{body['kind']}.yaml")
                written[-1].write_text(kyaml.dump(body))
    return [f"--filename={file}" for file in written]


def what_a_run_would_change(space):
    found, request = space.get("Instance", "storefront"), space.get("PlanRun", "launch-check")
    return found["metadata"]["generation"], found["spec"], found["status"], request["status"]


@pytest.mark.parametrize(
    ("ways", "order"),
    [
        ((CLIENT_SIDE, SERVER_SIDE, ANOTHER_TOOL), 1),
        ((SERVER_SIDE, ANOTHER_TOOL, CLIENT_SIDE), -1),
        ((ANOTHER_TOOL, CLIENT_SIDE, SERVER_SIDE), -1),
    ],
    ids=["client-side first", "server-side first", "another tool first"],
)
def test_applying_again_causes_no_run_no_diff_and_no_conflict(space, files, ways, order):
    space.kubectl("apply", *ways[0], *files[::order])
    assert space.wait_plan_run("launch-check").status == "COMPLETE"
    space.wait_ready("storefront")
    settled = what_a_run_would_change(space)

    for way in (*ways, ways[0]):
        order = -order
        space.kubectl("apply", *way, *files[::order])
        assert space.kubectl("diff", *way, *files).stdout == ""

    space.cluster.settle()
    assert what_a_run_would_change(space) == settled
    metadata = space.get("Instance", "storefront")["metadata"]
    assert metadata["finalizers"] == ["kudo.dev.instance.cleanup"]


def test_an_edit_in_git_meets_no_conflict_with_the_controller(space, files, tmp_path):
    space.kubectl("apply", *ANOTHER_TOOL, *files)
    space.wait_plan_run("launch-check")
    space.wait_ready("storefront")

    for kind, *edit in (("Instance", "replicas: 2", "replicas: 3"), ("PlanRun", "launch", "v2")):
        file = tmp_path / f"{kind}.yaml"
        file.write_text(file.read_text().replace(*edit))
    space.kubectl("apply", *ANOTHER_TOOL, *files)
    space.wait_plan_run("v2-check")

    status = space.wait_ready("storefront")
    runs = sorted(run.plan for run in (status.run, *status.history))
    assert runs == ["check", "check", "deploy", "deploy"]
    assert space.get("Deployment", "storefront")["spec"]["replicas"] == 3


def test_nothing_whose_deletion_takes_an_application_may_be_pruned(space, tmp_path):
    copy = shutil.copytree(EXAMPLE, tmp_path / "repository")
    [step] = re.findall(r"^kudo init .*", (copy / "README.md").read_text(), re.MULTILINE)
    command, _, file = step.removeprefix("kudo ").partition(" > ")
    (copy / file).write_text("\n".join(Kudo(space)(command, "--namespace", "kudo-system")))
    text = f"{built(space, copy / 'platform')}---\n{built(space, 'apps/shop')}"
    objects = kyaml.load_all(text, source="kustomize")
    precious = {"CustomResourceDefinition", "Namespace", "Instance"}
    assert precious < {each["kind"] for each in objects}
    for each in objects:
        marks = each["metadata"].get("annotations", {})
        by_flux = marks.get("kustomize.toolkit.fluxcd.io/prune") == "disabled"
        by_argo = marks.get("argocd.argoproj.io/sync-options") == "Prune=false,Delete=false"
        assert by_flux == by_argo == (each["kind"] in precious)


def argo_health(body):
    """As Argo CD runs it: with the object in `obj`, and no string library."""
    settings = kyaml.load((EXAMPLE / "argocd/argocd-cm.yaml").read_text(), source="the example")
    lua = LuaRuntime()
    lua.globals().obj = lua.table_from(body, recursive=True)
    lua.globals().string = None
    health = lua.execute(
        settings["data"][f"resource.customizations.health.kudo.dev_{body['kind']}"]
    )
    return f"{health.status}: {health.message}"


def test_the_health_check_follows_an_instance_through_its_life(space):
    def health():
        return argo_health(space.get("Instance"))

    unseen = "Progressing: The controller has not seen this spec yet."
    created = space.kubectl("create", "-f", "-", "-o", "json", text=json.dumps(instance()))
    assert argo_health(json.loads(created.stdout)) == unseen

    space.wait_message("app-1")
    assert health().startswith("Progressing: ")

    size = {"name": "size", "value-type": "integer", "default": 1}
    space.apply(operator_version({"web": workload("Deployment", state=HOLD)}, parameters=[size]))
    space.wait_message("0 of 1 pods ready")
    assert health().startswith('Progressing: Plan "deploy" is at')

    pod = space.steer("db", "ready")
    space.wait_ready()
    assert health() == "Healthy: All objects are healthy."

    space.annotate("Pod", pod, POD_STATE, "fail")
    space.wait_message("CrashLoopBackOff")
    assert health().startswith("Degraded: Deployment db")

    edited = space.patch("Instance", "db", {"spec": {"parameters": {"size": "large"}}})
    assert argo_health(edited) == unseen
    stalled = space.wait_stalled()
    assert health() == f"Degraded: {stalled.message}"


def test_the_health_check_follows_a_plan_run(space):
    def health(name="run"):
        return argo_health(space.get("PlanRun", name))

    assert argo_health(space.create(plan_run("restore"))).startswith("Progressing: The controller")
    space.wait_reason("InstanceNotFound")
    assert health().startswith('Progressing: Waiting for Instance "db"')

    plans = {"deploy": plan("done"), "restore": plan(step("done", approval=True))}
    space.apply(operator_version(plans=plans), instance(), plan_run("restor", "typo"))
    space.wait_reason("AwaitingApproval")
    assert health().startswith("Suspended: ")

    approval = {"approved": ["done"], "instanceUID": space.get("Instance")["metadata"]["uid"]}
    space.patch("PlanRun", "run", {"spec": approval})
    space.wait_plan_run()
    failure = space.wait_plan_run("typo")
    assert health() == "Healthy: The plan has completed."
    assert health("typo") == f"Degraded: {failure.message}"


def test_the_patch_gives_each_bundled_kind_the_health_check_of_an_instance(space):
    space.kubectl("create", "configmap", "argocd-cm")
    text = (EXAMPLE / "argocd/argocd-cm.yaml").read_text().replace("  namespace: argocd\n", "")
    space.kubectl("patch", "configmap", "argocd-cm", "--patch-file", "/dev/stdin", text=text)
    checks = space.get("ConfigMap", "argocd-cm")["data"]
    for kind in ("Etcd", "MariaDB", "Postgres"):
        check = checks[f"resource.customizations.health.operators.kudo.dev_{kind}"]
        assert check == checks["resource.customizations.health.kudo.dev_Instance"]
