"""Decides which run an Instance should be in. It is the only place where the controller starts one.

A decision has two parts. It first ends, pauses or resumes the active run. If none is then active,
it asks the `SOURCES` in order, and the first answer counts. To add a way to start runs, write a
module with a `propose` function (see `proposals`) and give it a line in `SOURCES`.
"""

from datetime import datetime

from kudo_py.api.instance import Instance
from kudo_py.api.runs import Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs import origins, plan_execution, revision_history, transitions
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.triggers import (
    deletion,
    plan_selection,
    recovery,
    remediation,
    requests,
    run_controls,
)
from kudo_py.engine.triggers.proposals import DecisionInputs, Hold, Proposal, RunSource

SOURCES = (
    RunSource(deletion.propose),  # The cleanup plan.
    RunSource(remediation.propose),  # A failed plan's `onFailure`.
    RunSource(run_controls.hold_while_suspended),  # `spec.suspend` stops all that follow.
    RunSource(plan_selection.propose),  # The lifecycle plans that a change of spec needs.
    RunSource(requests.propose),  # `spec.planExecution`, then PlanRuns, schedules' included.
    RunSource(recovery.propose, recovery.due_at),  # The plan for an Instance that stays unhealthy.
)
"""The ways to start a run, highest priority first."""

_VERSION_LOST = Failed(
    "OperatorVersionLost", "The OperatorVersion that it started from is gone, with its snapshot."
)


def decide(instance: Instance, inputs: DecisionInputs, now: datetime) -> InstanceStatus:
    """Return the status with the run that should be active, if any."""
    if inputs.failure:
        status = remediation.fail_active_run(instance, inputs, now)
    elif instance.deleting:
        status = deletion.review_active_run(instance, inputs, now)
    else:
        status = _review_active_run(instance, inputs, now)
    return (
        status if status.active_run else _start_next(instance.replace(status=status), inputs, now)
    )


def next_due_at(instance: Instance, desired: DesiredState) -> datetime | None:
    """Return when to decide again even though nothing has changed. It may be in the past."""
    moments = (source.due_at(instance, desired) for source in SOURCES if source.due_at)
    return min(filter(None, moments), default=None)


def desired_state_of_run(instance: Instance, inputs: DecisionInputs) -> DesiredState | None:
    """Return what the active run works from, or None if there is no run or it cannot go on."""
    run = instance.status.active_run
    if run is None or run.cancelled_at or instance.spec.suspend:
        return None
    # A lifecycle run has no revision of its own, and follows the spec. Any other run keeps the
    # revision that it began with, which may be the spec's, an older one, or the installed one.
    candidates = (inputs.desired, inputs.pinned, inputs.installed)
    for target in candidates if run.revision else candidates[:1]:
        if isinstance(target, DesiredState) and target.revision.digest == run.digest:
            return target
    return None


def _start_next(instance: Instance, inputs: DecisionInputs, now: datetime) -> InstanceStatus:
    for source in SOURCES:
        match source.propose(instance, inputs, now):
            case Proposal(request, target, status):
                return transitions.start(instance.replace(status=status), target, request, now)
            case Hold(status):
                return status
    return instance.status


def _review_active_run(instance: Instance, inputs: DecisionInputs, now: datetime) -> InstanceStatus:
    """End, pause or resume the active run, and record the plans that the spec still needs.

    A blocker pauses a lifecycle run rather than ending it, so undoing a typo costs nothing.
    """
    status, desired = instance.status, inputs.desired
    if (run := status.active_run) and (cause := _why_run_ends(instance, run, inputs)):
        if cause.reason == transitions.CANCELLED:
            status = transitions.cancel(status, cause, inputs.still_running, now)
        else:
            status = transitions.fail(status, cause, now)
        if cause is plan_execution.NEWER_CONTENT:
            status = status.replace(last_request=None)
    status = plan_execution.without_cleared_request(instance.replace(status=status))
    if isinstance(desired, DesiredState):
        status = transitions.with_every_plan(status, desired.parsed_version)
        status = status.replace(attempted=plan_selection.attempt_for(status, desired))
        status = revision_history.record_spec(
            instance.replace(status=status), instance.status.attempted, desired, now
        )
    if status.active_run is None:
        return origins.commit_pending(status)
    may_go_on = desired_state_of_run(instance.replace(status=status), inputs) is not None
    return transitions.resumed(status, now) if may_go_on else transitions.paused(status, now)


def _why_run_ends(instance: Instance, run: Run, inputs: DecisionInputs) -> Failed | None:
    desired = inputs.desired if isinstance(inputs.desired, DesiredState) else None
    if cancellation := run_controls.cancellation(instance, run, inputs.plan_runs):
        return cancellation
    if run.cancelled_at:  # Its Jobs are being deleted, so it cannot be taken back.
        withdrawal = plan_execution.why_run_ends(instance, run, desired)
        is_withdrawn = withdrawal and withdrawal.reason == transitions.CANCELLED
        return withdrawal if is_withdrawn else run_controls.CANCELLATION
    if run.revision is None:  # A lifecycle run, which follows the spec.
        return transitions.NEWER_SPEC if desired and desired.revision.digest != run.digest else None
    if run.yields and desired:
        attempt = plan_selection.attempt_for(instance.status, desired)
        if attempt and not attempt.failure:
            return transitions.NEWER_SPEC
    cause = plan_execution.why_run_ends(instance, run, desired)
    return cause or (None if inputs.pinned else _VERSION_LOST)
