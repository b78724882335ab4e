"""`kudo plan trigger`, and what steers its runs."""

import json

import pytest

from tests.support.cluster import PATIENCE
from tests.support.manifests import (
    FAIL,
    HOLD,
    READY,
    config_map,
    instance,
    operator_version,
    plan,
    step,
    workload,
)
from tests.support.stopping_pods import let_go, slow_to_stop
from tests.support.streams import read_until

TRIGGER = "plan trigger --instance db --name"
WAIT = f"--wait --wait-time {PATIENCE}"


@pytest.fixture(autouse=True)
def installed(space):
    job = workload("Job", state="{{ params.state }}", spec="backoffLimit: 0")
    plans = {"deploy": plan("done"), "check": plan("done"), "stuck": plan("never")}
    plans |= {"backup": plan("job"), "cleanup": plan("job")}
    inputs = [{"name": "count", "value-type": "integer", "required": True}]
    gated = (step("done", name="skipped", when="false"), step("done", name="gate", approval=True))
    # It begins with a change, and so lets no other run pass.
    plans["gated"] = plan("note", *gated, step("never", forEach=["a", "b"]), inputs=inputs)
    space.apply(
        operator_version(
            {"job": job, "note": config_map("note")}, plans, [{"name": "state", "default": HOLD}]
        )
    )
    space.apply(instance())
    space.wait_ready()


def test_each_request_runs_once_and_the_wait_is_for_that_run(kudo, space):
    first, second = kudo(f"{TRIGGER} check")
    assert first == f"Triggered check plan for {space.name}/db instance"
    assert second.startswith(f"planrun {space.name}/db-check-")
    assert kudo(f"{TRIGGER} check {WAIT}")[-1] == "Plan check [COMPLETE]"
    assert [run.plan for run in space.status().runs] == ["check", "check", "deploy"]
    assert space.get("Instance")["metadata"]["generation"] == 1

    backup = kudo.start(f"{TRIGGER} backup {WAIT}")
    read_until(backup.stdout, "Step main/job [IN_PROGRESS]")
    check = kudo.start(f"{TRIGGER} check {WAIT}")
    read_until(check.stdout, "Waiting for its turn")
    assert (backup.poll(), check.poll()) == (None, None)

    space.steer("db", FAIL)
    assert 'Plan "backup" failed' in kudo.error_of(backup)
    assert check.wait(PATIENCE) == 0

    logs = kudo("plan logs --instance db --run 4")
    assert logs[1] == "Step main/job [FATAL_ERROR]"
    assert logs[2].startswith("  Pod db-")
    retry = kudo.start(f"plan retry --instance db {WAIT}")
    read_until(retry.stdout, 'Retrying run 4 of plan "backup"')
    space.steer("db", READY)
    assert retry.wait(PATIENCE) == 0
    assert "they are gone" in kudo("plan logs --instance db --run 4")[-1]
    assert "has run again since" in kudo.error("plan retry --instance db")


def test_a_pods_log_is_shown_without_secrets(kudo, space):
    plans = {"deploy": plan("job"), "made": plan("done", inputs=[{"name": "a", "generate": True}])}
    parameters = [{"name": "word", "secret": True, "default": "simulated"}]  # As its log says.
    version = operator_version({"job": workload("Job")}, plans, parameters, version="2")
    space.apply(version, instance("other", version="2"))
    space.wait_ready("other")
    shown = "".join(kudo("plan logs --instance other"))
    assert "[redacted]" in shown
    assert "simulated" not in shown.lower()
    error = kudo.error(f"plan trigger --instance other --name made {WAIT}")
    assert "has `generate`, which only a parameter can" in error


def test_a_run_is_approved_shown_and_cancelled(kudo, space):
    waiter = kudo.start(f"{TRIGGER} gated -p count=2 {WAIT}")
    read_until(waiter.stdout, "It waits for approval")
    assert space.status().run.inputs == {"count": 2}
    behind = kudo.start(f"{TRIGGER} check {WAIT}")
    read_until(behind.stdout, 'Plan "gated" is ahead in the queue, and waits for approval')
    [queued] = [name for name in space.names("PlanRun") if "check" in name]
    assert 'Did you mean "gate"?' in kudo.error("plan approve --instance db --step gat")
    kudo("plan approve --instance db")
    read_until(waiter.stdout, "Step main/never [IN_PROGRESS]")

    shown = "\n".join(kudo("plan status --instance db"))
    assert "Step skipped [COMPLETE] (Skipped" in shown
    assert 'Item 2 of 2 ("b") [PENDING]' in shown
    assert f"Queued:\n  1. check (PlanRun {queued})" in shown

    kudo(f"plan cancel --instance db --run {queued}")
    assert "Cancelled" in kudo.error_of(behind)
    space.patch("Instance", "db", {"spec": {"suspend": True}})
    read_until(waiter.stdout, "suspended")
    kudo("plan cancel --instance db")
    assert "Cancelled" in kudo.error_of(waiter)
    history = json.loads("".join(kudo("plan history --instance db -o json")))
    assert [(each["number"], each["plan"], each["reason"]) for each in history] == [
        (1, "deploy", ""),
        (2, "gated", "Cancelled"),
        (None, "check", "Cancelled"),
    ]
    # Not necessarily the last row: PlanRuns that were created in one second go by name.
    rows = [line.split() for line in kudo("get planruns")]
    assert [queued, "db", "check", "FATAL_ERROR", "Cancelled"] in rows


def test_what_cannot_run_is_not_written(kudo, space):
    assert 'Did you mean "backup"?' in kudo.error(f"{TRIGGER} bakup")
    assert "only when the Instance is deleted" in kudo.error(f"{TRIGGER} cleanup")
    assert space.get("Instance")["spec"]["planExecution"] == {}
    assert "must be an integer" in kudo.error(f"{TRIGGER} gated -p count=many")
    assert "  wait: for approval" in "".join(kudo(f"{TRIGGER} gated -p count=1 --dry-run"))
    assert not space.names("PlanRun")


def test_a_failed_cleanup_can_be_tried_again(kudo, space):
    space.delete()
    space.steer("db", FAIL)
    space.wait_stalled()
    assert "is being deleted" in kudo.error(f"{TRIGGER} check")

    again = kudo.start(f"{TRIGGER} cleanup {WAIT}")
    space.steer("db", READY)
    assert again.wait(PATIENCE) == 0
    space.wait_gone()


def test_cancel_returns_when_the_run_has_stopped(kudo, space):
    kudo(f"{TRIGGER} backup")
    pod = slow_to_stop(space)
    cancel = kudo.start("plan cancel --instance db")
    read_until(cancel.stdout, "Waiting for Job db to stop")
    assert cancel.poll() is None
    let_go(space, pod)
    read_until(cancel.stdout, "Cancelled PlanRun")
    assert kudo("plan retry --instance db")[0] == 'Retrying run 2 of plan "backup"'
