"""Builds and orders an Instance's PlanRuns, and derives the status of each.

The Instance's status is the record of a run; a PlanRun's is a copy that outlives the history.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from kudo_py.api import well_known
from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun, PlanRunSpec, PlanRunStatus
from kudo_py.api.progress import State
from kudo_py.api.runs import Cause, Run
from kudo_py.api.status import READY, RECONCILING, STALLED, Condition, InstanceStatus, Truth
from kudo_py.engine.base import times
from kudo_py.engine.base.condition_builder import ConditionDraft, build_conditions, transition_times
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.data import checkpoints
from kudo_py.engine.objects.ownership import instance_label, owner_reference
from kudo_py.engine.runs import progress, records, transitions
from kudo_py.engine.runs.transitions import CANCELLING
from kudo_py.engine.scheduling.run_controls import CANCELLATION
from kudo_py.engine.spec.inputs import INVALID_INPUT, why_too_large
from kudo_py.errors import listing

_LOST = Failed("InstanceDeleted", "Its Instance was deleted while it ran.")
_RESTORED = Failed(
    "Restored",
    "It was asked for before a restore or a reinstall, and may have run on this data, so it is "
    "not run. To run the plan, create a PlanRun with another name.",
)


def owned_manifest(
    instance: Metadata, name: str, plan: str, inputs: Json, labels: Mapping[str, str]
) -> Json:
    """Return a PlanRun that the controller makes for an Instance, and that goes with it."""
    metadata = Metadata(name=name, labels={**labels, **instance_label(instance)})
    spec = PlanRunSpec(instance=instance.name, plan=plan, inputs=inputs)
    body = PlanRun(metadata=metadata, spec=spec).manifest()
    body["metadata"]["ownerReferences"] = [owner_reference(instance, controller=False)]
    return body


def cause_of(plan_run: PlanRun) -> Cause:
    trigger = plan_run.metadata.labels.get(well_known.TRIGGER)
    if trigger is None:
        return Cause.REQUEST
    return Cause.RECOVERY if trigger == well_known.RECOVERY_TRIGGER else Cause.TRIGGER


def in_order(plan_runs: Iterable[PlanRun]) -> list[PlanRun]:
    """Sort PlanRuns by creation time, and then by name."""
    return sorted(
        plan_runs, key=lambda each: (each.metadata.creation_timestamp or "", each.metadata.name)
    )


def waiting(status: InstanceStatus, plan_runs: Sequence[PlanRun]) -> list[PlanRun]:
    """Return the PlanRuns that are yet to start, the next first."""
    started = {run.uid for run in status.runs}
    return in_order(
        each
        for each in plan_runs
        if not (each.has_ended or each.spec.cancel or each.metadata.deletion_timestamp)
        and not (each.status.run or each.metadata.uid in started)
        and not checkpoints.original_of(each, status)
    )


def runs_ahead(status: InstanceStatus, plan_runs: Sequence[PlanRun]) -> dict[str, str]:
    """Return what each waiting PlanRun is directly behind, by its UID.

    That stays the same as the queue moves, or each run would rewrite all the other PlanRuns.
    """
    # A plan with a shared or a parked run has a queue of its own, and so has the plan that a shared
    # run follows. All others are in one.
    last = {
        (records.followed_by(status, run) or run).plan: _title_of(run) for run in status.shared_runs
    }
    last |= {run.plan: _title_of(run) for run in status.shared_runs + status.parked_runs}
    last[""] = _last_before_the_queue(status)
    ahead = {}
    for each in waiting(status, plan_runs):
        queue = each.spec.plan if each.spec.plan in last else ""
        ahead[each.metadata.uid] = last[queue]
        last[queue] = f'PlanRun "{each.metadata.name}" of plan "{each.spec.plan}"'
    return ahead


def _last_before_the_queue(status: InstanceStatus) -> str:
    run, attempt = status.active_run, status.attempted
    if run is None:
        return ""
    is_parked = any(each.cause.lifecycle for each in status.parked_runs)
    if attempt and not (attempt.failure or is_parked) and attempt.remaining != (run.plan,):
        return f'plan "{attempt.remaining[-1]}", which the spec needs'
    return _title_of(run)


def _title_of(run: Run) -> str:
    which = f'PlanRun "{run.plan_run}"' if run.plan_run else f"run {run.number}"
    return f'{which} of plan "{run.plan}"'


def run_of(plan_run: PlanRun, status: InstanceStatus) -> Run | None:
    return next((run for run in status.runs if run.uid == plan_run.metadata.uid), None)


def status_of(
    plan_run: PlanRun, instance: Instance | None, now: datetime, ahead: str = ""
) -> PlanRunStatus:
    """Return the status for a PlanRun whose stored status says that it has not ended.

    `ahead` is its entry in `runs_ahead`.
    """
    if instance and (run := run_of(plan_run, instance.status)):
        status = _of_run(run, instance.status)
    elif not plan_run.status.run and (original := _original_of(plan_run, instance)):
        status = _as_before(original, now)
    elif plan_run.spec.cancel:
        status = _failed(plan_run.status, CANCELLATION, now)
    elif plan_run.status.run:  # It started under an earlier Instance of this name.
        status = _failed(plan_run.status, _LOST, now)
    elif too_large := why_too_large(plan_run.spec.inputs):
        status = _failed(plan_run.status, Failed(INVALID_INPUT, too_large), now)
    else:
        reason, message = _why_it_waits(plan_run, instance, ahead)
        status = PlanRunStatus(status=State.PENDING, reason=reason, message=message)
    return status.replace(
        observed_generation=plan_run.metadata.generation,
        conditions=_conditions(status, plan_run.status, now),
    )


def _original_of(
    plan_run: PlanRun, instance: Instance | None
) -> checkpoints.PlanRunCheckpoint | None:
    return checkpoints.original_of(plan_run, instance.status if instance else InstanceStatus())


def _as_before(original: checkpoints.PlanRunCheckpoint, now: datetime) -> PlanRunStatus:
    if original.status is None or not original.status.terminal:
        return _failed(PlanRunStatus(), _RESTORED, now)
    return PlanRunStatus.model_validate(original.to_json())


def _of_run(run: Run, status: InstanceStatus) -> PlanRunStatus:
    plan = transitions.plan_of(status, run)
    reason, message = run.reason, run.message
    if plan and not run.status.terminal:
        reason = "AwaitingApproval" if progress.awaiting_approval(plan.phases) else "Running"
        reason = "Paused" if run.paused_at else reason
        message = listing(progress.step_messages(plan), 2, "; ")
        if run.cancelled_at:
            reason, message = CANCELLING, run.message
    return PlanRunStatus(
        status=run.status,
        reason=reason,
        message=message,
        run=run.number,
        started_at=run.started_at,
        finished_at=run.finished_at,
        phases=plan.phases if plan else (),
        outputs=status.outputs if run.status.terminal else {},
    )


def _failed(status: PlanRunStatus, failure: Failed, now: datetime) -> PlanRunStatus:
    return status.replace(
        status=State.FATAL_ERROR,
        reason=failure.reason,
        message=failure.message,
        finished_at=times.format_time(now),
    )


def _why_it_waits(plan_run: PlanRun, instance: Instance | None, ahead: str) -> tuple[str, str]:
    """Return the reason and message of a waiting PlanRun."""
    subject = f'Instance "{plan_run.spec.instance}"'
    if instance is None:
        where = f'namespace "{plan_run.metadata.namespace}"'
        return "InstanceNotFound", f"Waiting for {subject} to be created in {where}."
    if instance.deleting:
        return "InstanceDeleting", f"{subject} is being deleted."
    if instance.spec.suspend:
        return "Suspended", f"{subject} is suspended. Set its spec.suspend to false."
    run, ready = instance.status.active_run, instance.status.condition(READY)
    is_held = run.paused_at if run else not instance.status.active_runs
    if ready and ready.status == "False" and is_held:
        return "InstanceNotReady", f"{subject} cannot run a plan yet: {ready.message}"
    if ahead:
        return "Queued", f"Waiting for its turn, behind {ahead}."
    return "Queued", f"Waiting for its turn: {subject} has as many runs in progress as it may."


def _conditions(
    status: PlanRunStatus, stored: PlanRunStatus, now: datetime
) -> tuple[Condition, ...]:
    truths: dict[str, Truth] = {READY: "Unknown", RECONCILING: "True"}
    reason, message = status.reason, status.message
    if status.status is State.COMPLETE:
        truths, reason, message = {READY: "True"}, "Complete", "The plan has completed."
    elif status.status is State.FATAL_ERROR:
        truths = {READY: "False", STALLED: "True"}
    drafts = (ConditionDraft(kind, truth, reason, message) for kind, truth in truths.items())
    return build_conditions(drafts, transition_times(stored.conditions), now)
