"""`kudo plan trigger`."""

import pytest

from tests.support.cluster import PATIENCE
from tests.support.manifests import FAIL, HOLD, READY, instance, operator_version, plan, workload

TRIGGER = "plan trigger --instance db --name"
WAIT = f"--wait --wait-time {PATIENCE}"


@pytest.fixture(autouse=True)
def installed(space):
    job = workload("Job", state="{{ params.state }}", spec="backoffLimit: 0")
    plans = {"deploy": plan("done"), "check": plan("done"), "stuck": plan("never")}
    plans |= {"backup": plan("job"), "cleanup": plan("job")}
    space.apply(operator_version({"job": job}, plans, [{"name": "state", "default": HOLD}]))
    space.apply(instance())
    space.wait_ready()


def test_each_request_runs_once_and_the_wait_is_for_that_run(kudo, space):
    assert kudo(f"{TRIGGER} check") == [f"Triggered check plan for {space.name}/db instance"]
    assert kudo(f"{TRIGGER} check {WAIT}")[-1] == "Plan check [COMPLETE]"
    assert [run.plan for run in space.status().runs] == ["check", "check", "deploy"]
    assert space.status().run.uid == space.get("Instance")["spec"]["planExecution"]["uid"]

    backup = kudo.start(f"{TRIGGER} backup {WAIT}")
    kudo.read_until(backup.stdout, "Step main/job [IN_PROGRESS]")
    check = kudo.start(f"{TRIGGER} check {WAIT}")
    kudo.read_until(check.stdout, "Triggered")
    assert '"check" has been asked for and has not started' in kudo.error(f"{TRIGGER} stuck")
    assert (backup.poll(), check.poll()) == (None, None)

    space.steer("db", FAIL)
    assert 'Plan "backup" failed' in kudo.error_of(backup)
    assert check.wait(PATIENCE) == 0


def test_a_wait_ends_when_its_run_is_replaced(kudo, space):
    first = kudo.start(f"{TRIGGER} stuck {WAIT}")
    kudo.read_until(first.stdout, "Plan stuck [IN_PROGRESS]")
    kudo(f"{TRIGGER} stuck")
    assert "Superseded by a new request" in kudo.error_of(first)

    queued = kudo.start(f"{TRIGGER} check {WAIT}")
    kudo.read_until(queued.stdout, "Triggered")
    space.patch("Instance", "db", {"spec": {"planExecution": None}})
    assert "replaced or withdrawn" in kudo.error_of(queued)


def test_a_wait_follows_a_run_that_starts_again(kudo, space):
    waiter = kudo.start(f"{TRIGGER} stuck {WAIT}")
    kudo.read_until(waiter.stdout, "Plan stuck [IN_PROGRESS]")
    space.patch("OperatorVersion", "app-1", {"spec": {"plans": {"stuck": plan("done")}}})
    kudo.read_until(waiter.stdout, "Plan stuck [COMPLETE]")
    assert waiter.wait(PATIENCE) == 0


def test_what_cannot_run_is_not_written(kudo, space):
    assert 'Did you mean "backup"?' in kudo.error(f"{TRIGGER} bakup")
    assert "only when the Instance is deleted" in kudo.error(f"{TRIGGER} cleanup")
    assert space.get("Instance")["spec"]["planExecution"] == {}


def test_a_failed_cleanup_can_be_tried_again(kudo, space):
    space.delete()
    space.steer("db", FAIL)
    space.wait_stalled()
    assert "is being deleted" in kudo.error(f"{TRIGGER} check")

    again = kudo.start(f"{TRIGGER} cleanup {WAIT}")
    space.steer("db", READY)
    assert again.wait(PATIENCE) == 0
    space.wait_gone()
