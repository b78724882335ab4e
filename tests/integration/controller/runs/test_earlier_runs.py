"""What one run leaves behind, and what the next may do about it."""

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
    step,
    workload,
)
from tests.support.samples.exec_tasks import RECORD, UNTIL_TOLD, install, pod, ran, shell, wait_ran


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


def wait_step(space, text):
    space.wait_plan_run(holds=lambda got: text in str(got.status.phases))


def cancel(space):
    space.annotate("Instance", "db", well_known.CANCEL, space.status().run.uid)


@pytest.mark.parametrize("release", ["end", "cancel", "fix"])
def test_a_rollback_waits_for_the_failed_runs_job(space, folder, release):
    upgrade = plan("map", "job", "bad", strategy="parallel", onFailure="rollback")
    tasks = [shell("bad", UNTIL_TOLD + "; false")]
    for version in "123":
        templates = {"map": config_map(value=f"v{version}"), "job": workload("Job", "job", HOLD)}
        plans = {"deploy": plan("map"), "upgrade": upgrade if version == "2" else plan("map")}
        space.apply(operator_version(templates, plans, [], tasks, version))
    space.apply(pod("db-0"), instance())
    space.wait_ready()
    space.apply(instance(version="2"))
    space.wait_for("Job", "job")
    space.wait_value("v2")
    (folder / "go").touch()
    space.wait_message("Job job, of failed run 2, is still running")
    assert space.value() == "v2"
    if release == "end":
        space.steer("job", "ready")
        space.wait_value("v1")
    elif release == "cancel":
        cancel(space)
        space.wait_gone("Job", "job")
    else:
        space.apply(instance(version="3"))
        space.wait_value("v3")
        assert not space.get("Job", "job")


def test_the_next_run_waits_for_a_superseded_command(space, folder):
    plans = {"deploy": plan("long")}
    version = operator_version({}, plans, [{"name": "size"}], [shell("long", RECORD + UNTIL_TOLD)])
    waits = 'Task "long" in Pod db-0, of an interrupted run, is still running'
    space.apply(pod("db-0"), version, instance(size="1"))
    wait_ran(folder, 1)
    space.apply(instance(size="2"))
    space.wait_message(waits)
    assert len(ran(folder)) == 1
    assert 'may still be running in Pod db-0 (step "long")' in space.status().history[0].message
    cancel(space)
    space.wait_stalled()
    retry(space, "deploy")
    wait_ran(folder, 2)
    space.apply(instance(size="3"))
    space.wait_message(waits)
    (folder / "go").touch()
    space.wait_ready()
    assert len(ran(folder)) == 3


def test_a_retry_skips_a_command_that_ended_while_suspended(space, folder):
    task = shell("long", RECORD + UNTIL_TOLD + "; echo 7", output="answer")
    install(space, [task], long=plan("long", "map"))
    space.apply(plan_run("long"))
    wait_ran(folder, 1)
    space.patch("Instance", "db", {"spec": {"suspend": True}})
    space.wait_reason("Paused")
    (folder / "go").touch()
    space.wait_status(lambda status: status.outputs == {"answer": "7"})
    cancel(space)
    space.wait_reason("Cancelled")
    space.patch("Instance", "db", {"spec": {"suspend": False}})
    retry(space, "long")
    assert space.wait_plan_run("again").status is State.COMPLETE
    assert len(ran(folder)) == 1


def test_a_failing_step_waits_for_the_command_beside_it(space, folder):
    tasks = [
        shell("bad", "until [ -e ran ]; do sleep 0.02; done; [ -e go ]"),
        shell("long", RECORD + UNTIL_TOLD),
    ]
    install(space, tasks, both=plan("bad", "long", strategy="parallel"))
    space.apply(plan_run("both"))
    wait_step(space, 'It will fail when Task "long" in Pod db-0 ends')
    (folder / "go").touch()
    space.wait_reason("CommandFailed")
    retry(space, "both")
    assert space.wait_plan_run("again").status is State.COMPLETE
    assert len(ran(folder)) == 1
