"""What KUDO itself left in a cluster, in each of the stored situations."""

import pytest

from kudo_py.api import well_known
from kudo_py.api.progress import State
from tests.support.stored import read_scenario, restore

FINISHED = (
    "02-deploy-complete",
    "03-after-update",
    "05-dependency-child",
    "06-after-upgrade",
    "07-typed-parameters",
    "08-upgrade-left-orphan",
    "09-server-side-applied",
    "10-cleanup-finalizer",
)


@pytest.fixture(scope="module")
def scenarios(cluster, corpus):
    """Each one's namespace, and its objects as KUDO left them."""
    folders = [each for each in (corpus / "stored").iterdir() if each.is_dir()]
    found = {folder.name: (cluster.space(), read_scenario(folder)) for folder in folders}
    with cluster.controller.down():
        for space, objects in found.values():
            restore(space, objects)
    return found


def of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


def assert_same_pod_templates(space, objects):
    for stored in of_kind(objects, "Deployment"):
        live = space.get("Deployment", stored["metadata"]["name"])
        assert live["spec"]["template"] == stored["spec"]["template"]


def run_again(space, plan="deploy"):
    space.patch("Instance", "demo", {"spec": {"planExecution": {"planName": plan, "uid": "again"}}})
    assert space.wait_ready("demo").run.uid == "again"


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_plan_does_not_run_again(cluster, scenarios, name):
    space, objects = scenarios[name]
    for stored in of_kind(objects, "Instance"):
        status = space.wait_ready(stored["metadata"]["name"])
        ran = {plan.get("uid") for plan in stored["status"]["planStatus"].values()} - {None}
        assert {run.uid for run in status.runs} == ran
    assert_same_pod_templates(space, objects)
    assert not {"patch deployments", "patch configmaps"} & set(cluster.requests(space.name))
    assert space.names("ConfigMap") == {
        each["metadata"]["name"] for each in of_kind(objects, "ConfigMap")
    }


def test_an_unfinished_plan_resumes_as_the_same_run(scenarios):
    space, objects = scenarios["01-deploy-in-progress"]
    [stored] = of_kind(objects, "Instance")
    status = space.wait_ready("demo")
    assert [run.uid for run in status.runs] == [stored["spec"]["planExecution"]["uid"]]
    assert_same_pod_templates(space, objects)


def test_a_failed_plan_stays_failed(scenarios):
    space, _ = scenarios["04-fatal-error"]
    assert "fatal/demo failed" in space.wait_stalled("demo").message
    assert [run.status for run in space.status("demo").runs] == [State.FATAL_ERROR]


@pytest.mark.parametrize(
    "name", ["02-deploy-complete", "03-after-update", "06-after-upgrade", "07-typed-parameters"]
)
def test_the_next_plan_restarts_no_pod(scenarios, name):
    space, objects = scenarios[name]
    space.wait_ready("demo")
    run_again(space)
    assert_same_pod_templates(space, objects)
    [deployment] = space.list("Deployment")
    assert well_known.LAST_APPLIED not in deployment["metadata"]["annotations"]


def test_a_child_stays_its_parents(scenarios):
    space, _ = scenarios["05-dependency-child"]
    space.wait_ready("demo")
    child = space.wait_ready("demo-child")
    run_again(space)
    assert space.status("demo-child").runs == child.runs
    space.delete("Instance", "demo")
    space.wait_gone("Instance", "demo-child")


def test_kudos_finalizer_runs_the_cleanup_plan(scenarios):
    space, _ = scenarios["10-cleanup-finalizer"]
    space.wait_ready("demo")
    space.delete("Instance", "demo")
    space.wait_gone("Instance", "demo")
    space.wait_event("PlanFinished", "plan cleanup finished with status COMPLETE")
    space.wait_gone("Deployment", "demo")
