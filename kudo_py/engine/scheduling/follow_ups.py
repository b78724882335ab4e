"""Proposes what follows a run: its `onFailure` plans, a rollback among them, and its `finally`.

The run's own record lists them until they have ended, so neither a crash nor a preempting run can
lose one.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from kudo_py.api.instance import Instance
from kudo_py.api.progress import State
from kudo_py.api.runs import Cause, Failure, Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs import origins, records, transitions
from kudo_py.engine.runs.starting import RunRequest
from kudo_py.engine.scheduling import plan_selection, requests
from kudo_py.engine.scheduling.proposals import DecisionInputs, Proposal
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import ROLLBACK

_NOT_ROLLED_BACK = "It is not rolled back, since that would also undo the spec's unfinished change."


def fail(
    status: InstanceStatus, uid: str, failure: Failed, target: DesiredState, now: datetime
) -> InstanceStatus:
    """End a run that its own plan has made fail, and record the `onFailure` plans to run."""
    run = records.active(status, uid)
    plans = _on_failure(run, target)
    if ROLLBACK in plans and not _may_roll_back(status, run, target):
        failure = replace(failure, message=f"{failure.message.rstrip('.')}. {_NOT_ROLLED_BACK}")
        plans.remove(ROLLBACK)
    elif ROLLBACK in plans and status.completed is None:
        plans.remove(ROLLBACK)
    status = records.with_run(status, run.replace(on_failure=tuple(plans)))
    return transitions.fail(status, uid, failure, now)


def without_outdated(status: InstanceStatus) -> InstanceStatus:
    """Drop the `onFailure` plans that a newer spec has overtaken. A `finally` always stays."""
    for run in status.runs:
        if not run.on_failure:
            continue
        is_overtaken = any(each.cause.lifecycle for each in _later_runs(status, run))
        if _yields(run) and (is_overtaken or plan_selection.is_waiting(status)):
            status = records.with_run(status, run.replace(on_failure=()))
        elif is_overtaken:
            others = tuple(each for each in run.on_failure if each != ROLLBACK)
            status = records.with_run(status, run.replace(on_failure=others))
    return status


def propose(instance: Instance, inputs: DecisionInputs, now: datetime) -> Iterator[Proposal]:
    """Propose the next follow-up of each run that has ended, the latest run's first."""
    status = instance.status
    for run in owing(status):
        if not _has_given_way(status, run) and (target := _target(status, run, inputs)):
            yield Proposal(_request(run, target), target, status)


def owing(status: InstanceStatus) -> list[Run]:
    """Return the runs whose next follow-up has yet to start."""
    followed = {run.follows for run in status.active_runs}
    return [run for run in status.runs if run.next_follow_up and run.number not in followed]


def _request(run: Run, target: DesiredState) -> RunRequest:
    name = run.next_follow_up
    cause = Cause.FINALLY
    if run.on_failure:
        cause = Cause.ROLLBACK if name == ROLLBACK else Cause.FAILURE
    plan = target.parsed_version.plans.get(name)
    shared = {each.name for each in plan.inputs} & run.inputs.keys() if plan else set()
    failure = Failure(step=run.failed_step, reason=run.reason, message=run.message)
    return RunRequest(
        name,
        cause,
        inputs={each: run.inputs[each] for each in shared},
        secret_inputs=run.secret_inputs,
        yields=cause is not Cause.FINALLY and _yields(run),
        follows=run.number,
        failure=failure if run.status is State.FATAL_ERROR else None,
    )


def _target(status: InstanceStatus, run: Run, inputs: DecisionInputs) -> DesiredState | None:
    """Return the spec that the run worked on if that still stands, or what is in the cluster."""
    desired = inputs.desired
    if isinstance(desired, DesiredState) and desired.revision.digest == run.digest:
        return desired
    return requests.desired_state_for_request(status, inputs, run.next_follow_up)


def _has_given_way(status: InstanceStatus, run: Run) -> bool:
    """Return whether the run's `finally` was stuck, and waits for the spec that may mend it."""
    last = next((each for each in status.runs if each.follows == run.number), None)
    was_stuck = last and (last.cause, last.reason) == (Cause.FINALLY, transitions.SUPERSEDED)
    return bool(was_stuck) and plan_selection.is_waiting(status)


def _later_runs(status: InstanceStatus, run: Run) -> Iterator[Run]:
    return (each for each in status.runs if each.number > run.number)


def _yields(run: Run) -> bool:
    return run.cause.lifecycle or run.yields


def _on_failure(run: Run, target: DesiredState) -> list[str]:
    plan = target.parsed_version.plans.get(run.plan)
    if plan is None or run.cause.follow_up or run.cause is Cause.DELETION:
        return []
    # A mistake in `onFailure` is itself a reason to fail.
    known = {*target.parsed_version.plans, *([ROLLBACK] if run.concurrency != "shared" else [])}
    return [name for name in dict.fromkeys(plan.on_failure_plans) if name in known]


def _may_roll_back(status: InstanceStatus, run: Run, target: DesiredState) -> bool:
    would_undo_another_run = not run.cause.lifecycle and origins.is_half_changed(status)
    return not (would_undo_another_run or _follows_one_way_upgrade(status, target))


def _follows_one_way_upgrade(status: InstanceStatus, target: DesiredState) -> bool:
    """Return whether an upgrade plan has completed without `onFailure: rollback`.

    Only the upgrade plan can say that the earlier version is safe to go back to.
    """
    attempt, parsed_version = status.attempted, target.parsed_version
    if attempt is None or attempt.cause is not Cause.UPGRADE or not attempt.done:
        return False
    return ROLLBACK not in parsed_version.plans[parsed_version.upgrade_plan].on_failure_plans
