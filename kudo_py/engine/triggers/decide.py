"""Which run an Instance should be in. Deciding again on the result changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.status import Attempt, Cause, InstanceStatus, Run
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs import origins, plan_execution, revision_history, transitions
from kudo_py.engine.runs.transitions import RunRequest, cancel
from kudo_py.engine.spec.desired_state import Blocker, DesiredState
from kudo_py.engine.spec.parsed_version import DEPLOY
from kudo_py.engine.triggers import plan_runs, remediation, run_controls
from kudo_py.engine.triggers.plan_selection import attempt_for

NEWER_SPEC = Failed(transitions.SUPERSEDED, "Superseded by a newer spec or OperatorVersion.")
_SOURCE_LOST = Failed(
    "OperatorVersionLost", "The OperatorVersion that it started from is gone, with its snapshot."
)


@dataclass(frozen=True)
class DecisionInputs:
    """What is known beyond the Instance itself."""

    desired: DesiredState | Blocker
    installed: DesiredState | None = None
    """The last completed revision. It is needed only when a request is waiting."""
    pinned: DesiredState | None = None
    """The revision that the run under way carries, if it does."""
    plan_runs: Sequence[PlanRun] = ()
    at_work: Sequence[str] = ()
    """The Jobs and commands that a run must see stop, if it is cancelled."""


def decide(instance: Instance, decision_inputs: DecisionInputs, now: datetime) -> InstanceStatus:
    """For a live Instance.

    An obstacle pauses a lifecycle run rather than ending it, so undoing a typo costs nothing.
    """
    status, desired = instance.status, decision_inputs.desired
    if (run := status.active_run) and (ending := _ending(instance, run, decision_inputs)):
        if ending.reason == transitions.CANCELLED:
            status = cancel(status, ending, decision_inputs.at_work, now)
        else:
            status = transitions.fail(status, ending, now)
        if ending is plan_execution.NEWER_CONTENT:
            status = status.replace(last_request=None)
    status = plan_execution.without_cleared_request(instance.replace(status=status))
    if isinstance(desired, DesiredState):
        status = transitions.with_every_plan(status, desired.parsed_version)
        status = status.replace(attempted=attempt_for(status, desired))
        status = revision_history.record_spec(
            instance.replace(status=status), instance.status.attempted, desired, now
        )
    instance = instance.replace(status=origins.settled(status))
    if status.active_run:
        may_go_on = desired_state_of_run(instance, decision_inputs) is not None
        return transitions.resumed(status, now) if may_go_on else transitions.paused(status, now)
    return instance.status if instance.spec.suspend else _start_next(instance, decision_inputs, now)


def desired_state_of_run(
    instance: Instance, decision_inputs: DecisionInputs
) -> DesiredState | None:
    """What the run under way works from; None if there is no run, or it is paused."""
    run = instance.status.active_run
    if run is None or run.cancelled_at or instance.spec.suspend:
        return None
    candidates = (decision_inputs.desired, decision_inputs.pinned, decision_inputs.installed)
    for target in candidates if run.revision else candidates[:1]:
        if isinstance(target, DesiredState) and target.revision.digest == run.digest:
            return target
    return None


def _ending(instance: Instance, run: Run, decision_inputs: DecisionInputs) -> Failed | None:
    desired = decision_inputs.desired
    if cancellation := run_controls.cancellation(instance, run, decision_inputs.plan_runs):
        return cancellation
    if run.cancelled_at:  # Its Jobs are being deleted, so it cannot be taken back.
        withdrawal = plan_execution.why_run_ends(instance, run, desired)
        is_withdrawn = withdrawal and withdrawal.reason == transitions.CANCELLED
        return withdrawal if is_withdrawn else run_controls.CANCELLATION
    if run.revision is None:
        is_outdated = isinstance(desired, DesiredState) and desired.revision.digest != run.digest
        return NEWER_SPEC if is_outdated else None
    if run.yields and isinstance(desired, DesiredState):
        attempt = attempt_for(instance.status, desired)
        if attempt and not attempt.failure:
            return NEWER_SPEC
    ending = plan_execution.why_run_ends(instance, run, desired)
    return ending or (None if decision_inputs.pinned else _SOURCE_LOST)


def _start_next(
    instance: Instance, decision_inputs: DecisionInputs, now: datetime
) -> InstanceStatus:
    """The spec's plans go first, then `spec.planExecution`, then the PlanRuns."""
    status, desired, asked = instance.status, decision_inputs.desired, instance.spec.plan_execution
    attempt = status.attempted if isinstance(desired, DesiredState) else None
    plan_run = None
    target: DesiredState | None
    if plan_execution.has_new_request(instance):
        request = RunRequest(asked.plan_name, Cause.REQUEST, asked.uid)
    elif plan_run := next(iter(plan_runs.waiting(status, decision_inputs.plan_runs)), None):
        spec, metadata = plan_run.spec, plan_run.metadata
        request = RunRequest(spec.plan, Cause.REQUEST, metadata.uid, metadata.name, spec.inputs)
    else:
        request = None

    if attempt and request and attempt.failure and request.plan == attempt.remaining[0]:
        attempt = remediation.reopened(attempt)
        instance = instance.replace(status=status.replace(attempted=attempt))
    if attempt and not attempt.failure and isinstance(desired, DesiredState):
        if request is None or not _serves(request, attempt, status):
            return transitions.start(
                instance, desired, RunRequest(attempt.remaining[0], attempt.cause), now
            )
        request, target = replace(request, cause=attempt.cause), desired
    elif request is None or (target := desired_state_for_request(status, decision_inputs)) is None:
        return status

    if plan_run is None:
        return plan_execution.record_request(
            transitions.start(instance, target, request, now), asked
        )
    if plan_run.spec.retry_of:
        return remediation.retry(instance, target, request, plan_run.spec.retry_of, now)
    return transitions.start(instance, target, request, now)


def _serves(request: RunRequest, attempt: Attempt, status: InstanceStatus) -> bool:
    """Whether one run is both the request's and the next that the spec needs."""
    if request.plan != attempt.remaining[0]:
        return False
    if status.run is None:  # KUDO's webhook put a request for `deploy` into every new Instance.
        return request.plan == DEPLOY and not request.plan_run
    return attempt.reopened


def desired_state_for_request(
    status: InstanceStatus, decision_inputs: DecisionInputs
) -> DesiredState | None:
    """What is in the cluster. A typo in the spec must not stop the backups."""
    desired = decision_inputs.desired
    if isinstance(desired, Blocker):
        return decision_inputs.installed
    if status.attempted and not origins.is_half_changed(status):
        return decision_inputs.installed or desired
    return desired
