"""Ends, pauses or resumes the active runs, and says what each of them works from."""

from collections.abc import Iterator
from datetime import datetime

from kudo_py.api.instance import Instance
from kudo_py.api.runs import Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base import times
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs import origins, plan_execution, revision_history, transitions
from kudo_py.engine.runs.step_progress import steps
from kudo_py.engine.scheduling import follow_ups, plan_selection, requests, run_controls, stuck_runs
from kudo_py.engine.scheduling.proposals import DecisionInputs
from kudo_py.engine.spec.desired_state import DesiredState

_VERSION_LOST = Failed(
    "OperatorVersionLost", "The OperatorVersion that it started from is gone, with its snapshot."
)
_NOT_APPROVED = Failed(steps.TIMED_OUT, "The plan was not approved within its timeout.")


def review(instance: Instance, inputs: DecisionInputs, now: datetime) -> InstanceStatus:
    """End, pause or resume each active run, and record the plans that the spec still needs.

    A blocker pauses a lifecycle run rather than ending it, so undoing a typo costs nothing.
    """
    status, desired = instance.status, inputs.desired
    for run in status.active_runs:
        status = _ended_if_due(instance.replace(status=status), run, inputs, now)
    status = plan_execution.without_cleared_request(instance.replace(status=status))
    if isinstance(desired, DesiredState):
        status = transitions.with_every_plan(status, desired.parsed_version)
        status = status.replace(attempted=plan_selection.attempt_for(status, desired))
        status = revision_history.record_spec(
            instance.replace(status=status), instance.status.attempted, desired, now
        )
    status = follow_ups.without_outdated(status)
    for run in status.active_runs:
        may_go_on = desired_state_of_run(instance, run, inputs) is not None
        status = (transitions.resumed if may_go_on else transitions.paused)(status, run.uid, now)
    return origins.commit_pending(status)


def to_advance(instance: Instance, inputs: DecisionInputs) -> Iterator[tuple[Run, DesiredState]]:
    """Yield the runs that can go on, each with what it works from. Shared ones come last."""
    status = instance.status
    for run in filter(None, (status.active_run, *status.shared_runs)):
        if target := desired_state_of_run(instance, run, inputs):
            yield run, target


def desired_state_of_run(
    instance: Instance, run: Run, inputs: DecisionInputs
) -> DesiredState | None:
    """Return what an active run works from, or None if it cannot go on."""
    if run.cancelled_at or instance.spec.suspend:
        return None
    # A lifecycle run has no revision of its own, and follows the spec. Any other run keeps the
    # revision that it began with, which may be the spec's, an older one, or the installed one.
    candidates = (inputs.desired, *inputs.pinned, inputs.installed)
    for target in candidates if run.revision else candidates[:1]:
        if isinstance(target, DesiredState) and target.revision.digest == run.digest:
            return target
    return None


def next_review_at(status: InstanceStatus, now: datetime) -> datetime | None:
    """Return when a run may have to end although nothing else has changed."""
    deadlines = (run.deadline for run in status.parked_runs if run.deadline and not run.paused_at)
    moments = [
        *map(times.parse_time, deadlines),
        *(stuck_runs.gives_way_at(status, run) for run in status.active_runs),
    ]
    return min((each for each in moments if each and each > now), default=None)


def _ended_if_due(
    instance: Instance, run: Run, inputs: DecisionInputs, now: datetime
) -> InstanceStatus:
    status = instance.status
    if cause := _why_interrupted(instance, run, inputs, now):
        awaited = inputs.still_running.get(run.uid, ())
        if cause.reason == transitions.CANCELLED:
            return transitions.cancel(status, run.uid, cause, awaited, now)
        status = transitions.fail(status, run.uid, cause, now)
        is_repeated = cause is plan_execution.NEWER_CONTENT
        return status.replace(last_request=None) if is_repeated else status
    failure = stuck_runs.why_overdue(status, run, inputs.plan_runs, now)
    # The driver keeps the deadlines of the runs that it advances.
    if run in status.parked_runs and not run.paused_at and times.has_passed(run.deadline, now):
        failure = _NOT_APPROVED
    if failure and (target := desired_state_of_run(instance, run, inputs)):
        return follow_ups.fail(status, run.uid, failure, target, now)
    return status


def _why_interrupted(
    instance: Instance, run: Run, inputs: DecisionInputs, now: datetime
) -> Failed | None:
    desired = inputs.desired if isinstance(inputs.desired, DesiredState) else None
    if cancellation := run_controls.cancellation(instance, run, inputs.plan_runs):
        return cancellation
    asked = plan_execution.why_run_ends(instance, run, desired)
    withdrawal = asked if asked and asked.reason == transitions.CANCELLED else None
    if run.cancelled_at:  # Its Jobs are being deleted, so it cannot be taken back.
        return withdrawal or run_controls.CANCELLATION
    if run.revision is None:  # A lifecycle run, which follows the spec.
        return transitions.NEWER_SPEC if desired and desired.revision.digest != run.digest else None
    is_lost = all(each.revision.digest != run.digest for each in inputs.pinned)
    lost = _VERSION_LOST if is_lost else None
    if run.concurrency == "preempt":  # Nothing supersedes it.
        return withdrawal or lost
    return _why_it_yields(instance.status, run, inputs, now) or asked or lost


def _why_it_yields(
    status: InstanceStatus, run: Run, inputs: DecisionInputs, now: datetime
) -> Failed | None:
    """Return why a run other than a lifecycle run must give way to the spec, if it must."""
    if not isinstance(inputs.desired, DesiredState):
        return None
    is_stuck = (due := stuck_runs.gives_way_at(status, run)) is not None and due <= now
    if not (run.yields or is_stuck):
        return None
    status = status.replace(attempted=plan_selection.attempt_for(status, inputs.desired))
    if run == status.active_run and plan_selection.is_waiting(status):
        return transitions.NEWER_SPEC if run.yields else stuck_runs.GAVE_WAY
    # It holds up no spec, but the next run of its plan would get the newer one.
    present = requests.desired_state_for_request(status, inputs, run.plan)
    is_outdated = present is not None and present.revision.digest != run.digest
    return stuck_runs.GAVE_WAY if is_stuck and is_outdated else None
