"""Proposes the runs that people and schedules ask for, in `spec.planExecution` or by PlanRuns."""

from dataclasses import replace
from datetime import datetime

from kudo_py.api import well_known
from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.progress import State
from kudo_py.api.runs import Cause, Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs import origins, plan_execution, transitions
from kudo_py.engine.runs.transitions import RunRequest
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.triggers import plan_runs
from kudo_py.engine.triggers.proposals import DecisionInputs, Proposal


def propose(instance: Instance, inputs: DecisionInputs, now: datetime) -> Proposal | None:
    """Propose the next request, to run with what is in the cluster."""
    target = desired_state_for_request(instance.status, inputs)
    return next_request(instance, inputs, target) if target else None


def next_request(
    instance: Instance, inputs: DecisionInputs, target: DesiredState
) -> Proposal | None:
    """Return the run for `spec.planExecution`, or else for the oldest waiting PlanRun."""
    status, asked = instance.status, instance.spec.plan_execution
    if plan_execution.has_new_request(instance):
        request = RunRequest(asked.plan_name, Cause.REQUEST, asked.uid)
        return Proposal(request, target, plan_execution.record_request(status, asked))
    if not (waiting := plan_runs.waiting(status, inputs.plan_runs)):
        return None
    spec, metadata = waiting[0].spec, waiting[0].metadata
    cause = _cause_of(waiting[0])
    request = RunRequest(
        spec.plan, cause, metadata.uid, metadata.name, spec.inputs, yields=cause is Cause.RECOVERY
    )
    if spec.retry_of:
        request = _as_retry(request, spec.retry_of, status, target)
    return Proposal(request, target, status)


def desired_state_for_request(
    status: InstanceStatus, inputs: DecisionInputs
) -> DesiredState | None:
    """Return the state that is in the cluster. A typo in the spec must not stop the backups."""
    desired = inputs.desired
    if not isinstance(desired, DesiredState):
        return inputs.installed
    if status.attempted and not origins.is_half_changed(status):
        return inputs.installed or desired
    return desired


def why_not_resumable(status: InstanceStatus, run: Run, plan: str, target: DesiredState) -> str:
    """Return why a retry cannot continue this run, or "" if it can."""
    if (run.plan, run.status) != (plan, State.FATAL_ERROR) or run.cause is Cause.ROLLBACK:
        return f'Run {run.number} is not a failed run of plan "{plan}".'
    if transitions.plan_of(status, run) is None:
        return f"Run {run.number} did not start, or its plan has run again since."
    if run.digest != target.revision.digest:
        return f"The spec or the OperatorVersion has changed since run {run.number}."
    return ""


def _cause_of(plan_run: PlanRun) -> Cause:
    trigger = plan_run.metadata.labels.get(well_known.TRIGGER)
    if trigger is None:
        return Cause.REQUEST
    return Cause.RECOVERY if trigger == "recovery" else Cause.TRIGGER


def _as_retry(
    request: RunRequest, failed_uid: str, status: InstanceStatus, target: DesiredState
) -> RunRequest:
    """Make the request continue from where a run failed, with that run's inputs."""
    failed = next((run for run in status.runs if run.uid == failed_uid), None)
    if failed is None or (why := why_not_resumable(status, failed, request.plan, target)):
        why = why if failed else f'There is no run "{failed_uid}" in the Instance\'s history.'
        advice = "To run the whole plan, use `kudo plan trigger`."
        return replace(request, rejection=Failed("CannotRetry", f"{why} {advice}"))
    later = (run for run in status.runs if run.number > failed.number)
    is_undone = any(run.cause is Cause.ROLLBACK for run in later)
    progress = None if is_undone else transitions.plan_of(status, failed)
    return replace(request, inputs=failed.inputs, continues=progress)
