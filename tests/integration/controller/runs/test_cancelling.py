"""A run says `Cancelled` only when its work has stopped."""

import pytest

from kudo_py.api import well_known
from kudo_py.api.progress import State
from tests.support import processes
from tests.support.manifests import (
    HOLD,
    config_map,
    instance,
    operator_version,
    plan,
    plan_run,
    resource,
    workload,
)
from tests.support.samples.exec_tasks import RECORD, UNTIL_TOLD, install, shell, wait_ran
from tests.support.stopping_pods import let_go, slow_to_stop

TEMPLATES = {"job": workload("Job", "job", HOLD), "map": config_map("map")}


@pytest.mark.parametrize("engine", ["jinja", "go"])
def test_it_is_cancelling_until_its_pod_has_gone_and_nothing_else_starts(cluster, space, engine):
    plans = {"deploy": plan("done"), "restore": plan("job"), "next": plan("map")}
    space.apply(operator_version(TEMPLATES, plans, engine=engine), instance(), plan_run("restore"))
    pod = slow_to_stop(space)
    space.apply(plan_run("next", "then"), plan_run("restore", cancel=True))
    assert "Job job" in space.wait_reason("Cancelling").message
    space.wait_for("Pod", pod, lambda got: "deletionTimestamp" in got["metadata"])
    with cluster.controller.down():
        pass
    cluster.settle()
    assert space.wait_reason("Cancelling").status is State.IN_PROGRESS
    assert space.get("ConfigMap", "map") is None

    let_go(space, pod)
    assert space.wait_plan_run().reason == "Cancelled"
    assert not space.list("Pod")
    assert space.wait_plan_run("then").status is State.COMPLETE


@pytest.fixture
def unreachable_node(space):
    """No kubelet answers for it, so its pods never end."""
    space.apply(resource("Node", space.name, "v1", spec={"unschedulable": True}))
    yield space.name
    space.delete("Node", space.name)


def test_it_waits_for_the_pod_of_a_job_that_someone_deleted(cluster, space, unreachable_node):
    job = workload("Job", "job", pod_spec=f"nodeName: {unreachable_node}")
    space.apply(operator_version({"job": job}), instance())
    pod = space.wait_for("Pod")["metadata"]["name"]
    run = space.wait_message("Job job").run
    with cluster.controller.down():
        space.annotate("Instance", "db", well_known.CANCEL, run.uid)
        space.delete("Job", "job")
    assert space.wait_message(f"Waiting for Pod {pod} to stop").active_run
    space.kubectl("delete", "pod", pod, "--force")
    assert space.wait_status(lambda got: not got.active_run).run.reason == "Cancelled"


def test_a_cancelled_cleanup_stops_its_job_too(space):
    plans = {"deploy": plan("map"), "cleanup": plan("job")}
    space.apply(operator_version(TEMPLATES, plans), instance())
    space.wait_ready()
    space.delete()
    pod = slow_to_stop(space)
    space.annotate("Instance", "db", well_known.CANCEL, space.wait_message("Job job").run.uid)
    space.wait_status(lambda got: got.run.cancelled_at)
    let_go(space, pod)
    assert space.wait_status(lambda got: not got.active_run).run.reason == "CleanupCancelled"
    assert (space.list("Pod"), space.value("map")) == ([], "x")


def test_a_command_that_ends_in_time_is_cancelled_and_not_abandoned(space, tmp_path):
    with processes.running_in(tmp_path, space.name):
        install(space, [shell("long", RECORD + UNTIL_TOLD)], long=plan("long", "delete-map"))
        space.apply(plan_run("long"))
        wait_ran(tmp_path, 1)
        space.apply(plan_run("long", cancel=True))
        space.wait_reason("Cancelling")
        (tmp_path / "go").touch()
        ended = space.wait_plan_run()
    assert (ended.reason, space.value()) == ("Cancelled", "x")
    assert "may still be running" not in ended.message
