"""Requested runs: `spec.planExecution`, PlanRuns and retries."""

import pytest

from kudo_py.api.progress import State
from kudo_py.api.runs import Cause
from kudo_py.engine.base.outcome import Done
from tests.support.manifests import plan
from tests.unit.engine.scenario import installed

TWO_STEPS = plan("done", "never", inputs=[{"name": "to"}])


def failed_backup(**fields):
    scenario = installed(backup=TWO_STEPS | fields).create_plan_run("backup", inputs={"to": "s3"})
    return scenario.decide().end_step((0, 0), Done()).fail()


def step_states(scenario):
    return [step.status for step in scenario.plan.phases[0].steps]


def test_plan_execution_is_recorded_with_the_run_that_serves_it():
    status = installed().request("backup", uid="a").decide().status
    assert (status.last_request.uid, status.last_request.run) == ("a", status.run.number)


def test_an_earlier_plan_execution_that_comes_back_does_not_run_again():
    first = installed().request("backup", uid="a").decide().complete()
    second = first.request("backup", uid="b").decide().complete()
    assert second.request("backup", uid="a").drain() == []


def test_plan_execution_without_a_uid_runs_again_only_after_it_was_cleared():
    done = installed().request("backup").decide().complete()
    assert done.drain() == []
    assert done.request("").decide().request("backup").drain() == [("backup", Cause.REQUEST)]


def test_a_plan_run_that_is_cancelled_before_it_starts_never_runs():
    assert installed().create_plan_run("backup", cancel=True).drain() == []


@pytest.mark.parametrize(
    ("name", "inputs", "reason"),
    [("typo", {}, "InvalidPlan"), ("backup", {"typo": 1}, "InvalidInput")],
)
def test_a_request_that_cannot_run_is_recorded_as_failed_with_no_remediation(name, inputs, reason):
    scenario = installed(backup=plan("done", onFailure="notify"))
    after = scenario.create_plan_run(name, inputs=inputs).decide().decide()
    assert (after.running, after.reasons) == (None, [reason])


def test_after_a_failed_update_a_request_uses_what_is_in_the_cluster():
    def size_of_backup(update):
        return update.fail().create_plan_run("backup").decide().run.revision.parameters["size"]

    update = installed().edit(size=2).decide()
    assert (size_of_backup(update), size_of_backup(update.change_objects())) == (1, 2)


@pytest.mark.parametrize("how", ["request", "create_plan_run"])
def test_requesting_the_failed_lifecycle_plan_retries_the_change_in_one_run(how):
    failed = installed().edit(size=2, disk=2).decide().fail()
    ran = getattr(failed, how)("resize").drain()
    assert ran == [("resize", Cause.UPDATE), ("update", Cause.UPDATE)]


def test_after_a_rollback_that_also_repeats_the_plans_that_were_undone():
    resized = installed(update=plan("done", onFailure="rollback")).edit(size=2, disk=2).decide()
    rolled_back = resized.change_objects().complete().decide().fail().complete()
    ran = rolled_back.create_plan_run("update").drain()
    assert ran == [("resize", Cause.UPDATE), ("update", Cause.UPDATE)]


def test_a_retry_keeps_the_inputs_and_the_completed_steps():
    retried = failed_backup().retry().decide()
    assert (retried.run.inputs, retried.plan.uid) == ({"to": "s3"}, retried.run.uid)
    assert step_states(retried) == [State.COMPLETE, State.PENDING]


def test_a_retry_of_a_lifecycle_run_continues_the_change():
    update = installed(update=TWO_STEPS).edit(size=2).decide()
    retried = update.end_step((0, 0), Done()).fail().retry().decide()
    assert (retried.running, step_states(retried)[0]) == (("update", Cause.UPDATE), State.COMPLETE)


def test_a_retry_after_a_rollback_starts_from_the_first_step():
    rolled_back = failed_backup(onFailure="rollback").complete()
    retried = rolled_back.create_plan_run("backup", retry_of="run-1-uid").decide()
    assert step_states(retried) == [State.PENDING, State.PENDING]


def test_a_retry_is_rejected_once_the_spec_has_changed():
    retried = failed_backup().retry().edit(size=2).decide().complete().decide()
    assert (retried.run.reason, retried.run.plan_run) == ("CannotRetry", "run-2")
    assert "has changed since run 2" in retried.run.message


@pytest.mark.parametrize(
    ("name", "uid", "why"),
    [("backup", "typo", 'There is no run "typo"'), ("notify", "run-1-uid", "not a failed run of")],
)
def test_a_retry_must_name_a_failed_run_of_its_plan(name, uid, why):
    run = failed_backup().create_plan_run(name, retry_of=uid).decide().run
    assert run.reason == "CannotRetry"
    assert why in run.message
