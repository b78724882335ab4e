"""Proposes the runs that people, schedules and triggers ask for."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial

from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.progress import State
from kudo_py.api.runs import Cause, Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs import origins, plan_execution, transitions
from kudo_py.engine.runs.starting import RunRequest
from kudo_py.engine.scheduling import plan_runs, triggered_runs
from kudo_py.engine.scheduling.proposals import DecisionInputs, Proposal
from kudo_py.engine.spec.desired_state import DesiredState


def propose(instance: Instance, inputs: DecisionInputs, now: datetime) -> Iterator[Proposal]:
    """Propose the request in `spec.planExecution`, and then each plan's oldest waiting PlanRun."""
    return proposals(instance, inputs, partial(desired_state_for_request, instance.status, inputs))


def proposals(
    instance: Instance, inputs: DecisionInputs, target_of: Callable[[str], DesiredState | None]
) -> Iterator[Proposal]:
    """Yield the requests in order. `target_of` returns the state at which to run a plan."""
    status, asked = instance.status, instance.spec.plan_execution
    if plan_execution.has_new_request(instance) and (target := target_of(asked.plan_name)):
        request = RunRequest(asked.plan_name, Cause.REQUEST, asked.uid)
        yield Proposal(request, target, plan_execution.record_request(status, asked))
    oldest: dict[str, PlanRun] = {}
    queue = triggered_runs.without_unconfirmed(inputs.plan_runs, status, inputs.confirmed)
    for each in plan_runs.waiting(status, queue):
        oldest.setdefault(each.spec.plan, each)
    for plan, plan_run in oldest.items():
        if target := target_of(plan):
            yield Proposal(_request_of(plan_run, status, target), target, status)


def desired_state_for_request(
    status: InstanceStatus, inputs: DecisionInputs, plan: str
) -> DesiredState | None:
    """Return the state that is in the cluster. A typo in the spec must not stop the backups."""
    desired, installed = inputs.desired, inputs.installed
    if not isinstance(desired, DesiredState):
        return installed
    if status.attempted is None or installed is None:
        return desired
    # A shared run cannot undo a part of the change, and should not depend on a spec that may fail.
    declared = installed.parsed_version.plans.get(plan)
    is_shared = declared is not None and declared.concurrency == "shared"
    is_in_use = origins.is_half_changed(status) and not status.attempted.only_preflight
    return desired if is_in_use and not is_shared else installed


def why_not_resumable(status: InstanceStatus, run: Run, plan: str, target: DesiredState) -> str:
    """Return why a retry cannot continue this run, or "" if it can."""
    if (run.plan, run.status) != (plan, State.FATAL_ERROR) or run.cause is Cause.ROLLBACK:
        return f'Run {run.number} is not a failed run of plan "{plan}".'
    if transitions.plan_of(status, run) is None:
        return f"Run {run.number} did not start, or its plan has run again since."
    if run.digest != target.revision.digest:
        return f"The spec or the OperatorVersion has changed since run {run.number}."
    return ""


def undone_by(status: InstanceStatus, failed: Run) -> Run | None:
    """Return a later run that may have undone a failed run's steps, so that a retry skips none."""
    return next(
        (
            run
            for run in status.runs
            if run.number > failed.number
            if run.cause is Cause.ROLLBACK
            or (run.cause is Cause.FINALLY and run.follows == failed.number)
            or has_intervened(run)
        ),
        None,
    )


def has_intervened(run: Run) -> bool:
    """Return whether the run changes the application in answer to trouble, as a failover does."""
    is_triggered = run.cause is Cause.TRIGGER and run.concurrency == "exclusive"
    return is_triggered or run.concurrency == "preempt"


def _request_of(plan_run: PlanRun, status: InstanceStatus, target: DesiredState) -> RunRequest:
    spec, metadata, cause = plan_run.spec, plan_run.metadata, plan_runs.cause_of(plan_run)
    request = RunRequest(
        spec.plan, cause, metadata.uid, metadata.name, spec.inputs, yields=cause is Cause.RECOVERY
    )
    return _as_retry(request, spec.retry_of, status, target) if spec.retry_of else request


def _as_retry(
    request: RunRequest, failed_uid: str, status: InstanceStatus, target: DesiredState
) -> RunRequest:
    """Make the request continue from where a run failed, with that run's inputs."""
    failed = next((run for run in status.runs if run.uid == failed_uid), None)
    if failed is None or (why := why_not_resumable(status, failed, request.plan, target)):
        why = why if failed else f'There is no run "{failed_uid}" in the Instance\'s history.'
        advice = "To run the whole plan, use `kudo plan trigger`."
        return replace(request, rejection=Failed("CannotRetry", f"{why} {advice}"))
    progress = None if undone_by(status, failed) else transitions.plan_of(status, failed)
    return replace(
        request,
        inputs=failed.inputs,
        secret_inputs=failed.secret_inputs,
        continues=progress,
        failure=failed.failure,
    )
