"""What one run leaves behind, and what the next may do about it."""

import pytest

from kudo_py.api.progress import State
from tests.integration.day2.test_exec import RECORD, UNTIL_TOLD, install, pod, ran, shell, wait_ran
from tests.support import processes
from tests.support.manifests import config_map, instance, operator_version, plan, plan_run, step


@pytest.fixture
def folder(space, tmp_path):
    with processes.running_in(tmp_path, space.name):
        yield tmp_path


def retry(space, name):
    space.apply(plan_run(name, "again", retryOf=space.status().run.uid))


def test_a_request_does_not_roll_back_a_half_done_upgrade(space, folder):
    plans = {
        "deploy": plan("map"),
        "upgrade": plan("map", "bad"),
        "tune": plan("bad", onFailure="rollback"),
    }
    for version in "12":
        templates = {"map": config_map(value=f"v{version}")}
        space.apply(operator_version(templates, plans, [], [shell("bad", "false")], version))
    space.apply(pod("db-0"), instance())
    space.wait_ready()
    space.apply(instance(version="2"))
    space.wait_stalled()
    space.apply(plan_run("tune"))
    assert "It is not rolled back" in space.wait_plan_run().message
    assert (space.status().run.plan, space.value()) == ("tune", "v2")


def test_a_retry_needs_its_own_approval(space, folder):
    tasks = [shell("first", "true"), shell("wipe", RECORD + "[ -e go ]")]
    gated = step(["first", "wipe"], name="gate", approval=True)
    install(space, tasks, wipe=plan(gated))
    approval = {"approved": ["gate"], "instanceUID": space.get("Instance")["metadata"]["uid"]}
    space.apply(plan_run("wipe", **approval))
    space.wait_reason("CommandFailed")
    (folder / "go").touch()
    retry(space, "wipe")
    space.wait_reason("AwaitingApproval", "again")
    assert len(ran(folder)) == 1
    space.patch("PlanRun", "again", {"spec": approval})
    assert space.wait_plan_run("again").status is State.COMPLETE


def test_an_orphaned_run_is_not_repeated_on_a_new_instance(cluster, space, folder):
    install(space, [shell("long", RECORD + UNTIL_TOLD)], long=plan("long"))
    space.apply(plan_run("long"))
    wait_ran(folder, 1)
    with cluster.controller.down():
        space.delete(cascade="Orphan")
        space.wait_gone()
        space.apply(instance())
    space.wait_reason("InstanceDeleted")
    assert space.wait_ready().run.plan == "deploy"
    assert len(ran(folder)) == 1
