"""What follows a failure: another plan, a rollback, or a second try."""

from dataclasses import replace
from datetime import datetime

from kudo_py.api.instance import Instance
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.operator_version import Phase, Plan, Step
from kudo_py.api.progress import State, TaskProgress
from kudo_py.api.status import Attempt, Cause, InstanceStatus, Run
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.runs import origins, progress, transitions
from kudo_py.engine.runs.transitions import RunRequest
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import ROLLBACK

RESTORE, REMOVE = Position(0, 0), Position(0, 1)
_ROLLBACK_PLAN = Plan(
    phases=(Phase(name=ROLLBACK, steps=(Step(name="restore"), Step(name="remove"))),)
)
_WITH_NO_RECOURSE = (Cause.FAILURE, Cause.ROLLBACK, Cause.DELETION)
_NOT_ROLLED_BACK = "It is not rolled back, since that would also undo the spec's unfinished change."


def fail(
    instance: Instance, target: DesiredState, failure: Failed, now: datetime
) -> InstanceStatus:
    """Ends the run and starts its `onFailure` in one move, so that no crash comes between."""
    run, completed = transitions.active(instance.status), instance.status.completed
    plans = target.parsed_version.plans
    follower = "" if run.cause in _WITH_NO_RECOURSE else plans[run.plan].on_failure
    is_bystander = not run.cause.lifecycle and origins.is_half_changed(instance.status)
    if follower == ROLLBACK and (is_bystander or _follows_one_way_upgrade(instance.status, target)):
        follower = ""
        failure = replace(failure, message=f"{failure.message.rstrip('.')}. {_NOT_ROLLED_BACK}")
    instance = instance.replace(status=transitions.fail(instance.status, failure, now))
    yields = run.cause.lifecycle or run.yields
    if follower == ROLLBACK and completed:
        order = RunRequest(ROLLBACK, Cause.ROLLBACK, yields=yields)
        status = transitions.opened(instance, completed, order, now)
        return transitions.with_plan(
            status, progress.initial_status(ROLLBACK, _ROLLBACK_PLAN, status.runs[0].uid)
        )
    if follower == ROLLBACK or follower not in plans:
        return instance.status
    shared = {each.name for each in plans[follower].inputs} & run.inputs.keys()
    inputs = {name: run.inputs[name] for name in shared}
    order = RunRequest(follower, Cause.FAILURE, inputs=inputs, yields=yields)
    return transitions.start(instance, target, order, now)


def _follows_one_way_upgrade(status: InstanceStatus, target: DesiredState) -> bool:
    """Only the upgrade plan can say that the earlier version is safe to go back to."""
    attempt, parsed_version = status.attempted, target.parsed_version
    if attempt is None or attempt.cause is not Cause.UPGRADE or not attempt.done:
        return False
    return parsed_version.plans[parsed_version.upgrade_plan].on_failure != ROLLBACK


def to_restore(status: InstanceStatus) -> list[InventoryEntry]:
    """In the order in which they were applied. It includes those that seem untouched, since a
    crash may have come between changing one and recording that."""
    origins = ((entry.origin, entry) for entry in status.inventory)
    ordered = [
        ((each.run, each.phase, each.step), entry) for each, entry in origins if each is not None
    ]
    return [entry for _, entry in sorted(ordered, key=lambda pair: pair[0])]


def is_spared(entry: InventoryEntry) -> bool:
    """A volume that has grown cannot shrink, and an older CRD could drop stored fields."""
    return not entry.deleted and entry.kind in ("PersistentVolumeClaim", "CustomResourceDefinition")


def has_reapplied(status: InstanceStatus) -> bool:
    return bool(progress.step_at(status.plan_status[ROLLBACK], RESTORE).tasks)


def with_reapplied(status: InstanceStatus, reapplied: bool) -> InstanceStatus:
    plan = status.plan_status[ROLLBACK]
    tasks = (TaskProgress(issued=True),) if reapplied else ()
    step = progress.step_at(plan, RESTORE).replace(tasks=tasks)
    return transitions.with_plan(status, progress.with_step(plan, RESTORE, step))


def beyond_restoring(status: InstanceStatus) -> list[InventoryEntry]:
    """Changed, with no earlier state of ours to return to: adopted, or left by KUDO."""
    changed = (entry for entry in status.inventory if entry.pending and not entry.origin)
    return [entry for entry in changed if not (entry.fresh or entry.one_off or entry.requested)]


def to_remove(entry: InventoryEntry) -> bool:
    """A failed Job stays, for its logs."""
    return entry.fresh and not entry.keep and not entry.one_off


def rolled_back(status: InstanceStatus, installed: DesiredState, now: datetime) -> InstanceStatus:
    """The attempt stays failed, with nothing of it left in the cluster but what is kept."""
    attempt = status.attempted
    status = transitions.complete(status, installed, now).replace(
        inventory=tuple(
            entry.replace(
                pending=None, optional=entry.optional or entry.fresh, size=_size_after(entry)
            )
            for entry in status.inventory
        ),
        immutable_parameters=installed.immutable_parameters,
    )
    if attempt and attempt.failure:
        return status.replace(
            attempted=attempt.replace(rolled_back=True, unsettled=(), upgrading=False)
        )
    return status


def _size_after(entry: InventoryEntry) -> str:
    """A spared claim keeps a size that no spec asks for, so the next one does not shrink it."""
    return "0" if entry.size and entry.pending and is_spared(entry) else entry.size


def reopened(attempt: Attempt) -> Attempt:
    """Asking for the failed plan tries again. A rollback has undone the plans before it too."""
    if attempt.rolled_back:
        attempt = attempt.replace(remaining=(*attempt.done, *attempt.remaining), done=())
    return attempt.replace(failure="", rolled_back=False, reopened=True)


def retry(
    instance: Instance, target: DesiredState, order: RunRequest, failed_uid: str, now: datetime
) -> InstanceStatus:
    """Goes on from where a run failed, with that run's inputs."""
    before = instance.status
    failed = next((run for run in before.runs if run.uid == failed_uid), None)
    if failed is None or (why := why_not_resumable(before, failed, order.plan, target)):
        why = why if failed else f'There is no run "{failed_uid}" in the Instance\'s history.'
        advice = "To run the whole plan, use `kudo plan trigger`."
        status = transitions.opened(instance, target.revision, order, now)
        return transitions.fail(status, Failed("CannotRetry", f"{why} {advice}"), now)
    status = transitions.start(instance, target, replace(order, inputs=failed.inputs), now)
    later = (run for run in before.runs if run.number > failed.number)
    plan, run = transitions.plan_of(before, failed), status.active_run
    if plan is None or run is None or any(each.cause is Cause.ROLLBACK for each in later):
        return status
    return transitions.with_plan(status, progress.for_retry(plan, run.uid))


def why_not_resumable(status: InstanceStatus, run: Run, plan: str, target: DesiredState) -> str:
    if (run.plan, run.status) != (plan, State.FATAL_ERROR) or run.cause is Cause.ROLLBACK:
        return f'Run {run.number} is not a failed run of plan "{plan}".'
    if transitions.plan_of(status, run) is None:
        return f"Run {run.number} did not start, or its plan has run again since."
    if run.digest != target.revision.digest:
        return f"The spec or the OperatorVersion has changed since run {run.number}."
    return ""
