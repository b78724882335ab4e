"""What follows a failure: another plan, a rollback, or a second try."""

from dataclasses import replace
from datetime import datetime

from kudo_py.api.instance import Instance
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.operator_version import Phase, Plan, Step
from kudo_py.api.progress import State, TaskProgress
from kudo_py.api.status import Attempt, Cause, InstanceStatus, Run
from kudo_py.engine import origins, progress, runs
from kudo_py.engine.blueprint import ROLLBACK
from kudo_py.engine.outcome import Failed
from kudo_py.engine.runs import Order
from kudo_py.engine.target import Target

RESTORE, REMOVE = progress.Position(0, 0), progress.Position(0, 1)
_ROLLBACK_PLAN = Plan(
    phases=(Phase(name=ROLLBACK, steps=(Step(name="restore"), Step(name="remove"))),)
)
_WITH_NO_RECOURSE = (Cause.FAILURE, Cause.ROLLBACK, Cause.DELETION)
_NOT_ROLLED_BACK = "It is not rolled back, since that would also undo the spec's unfinished change."


def fail(instance: Instance, target: Target, failure: Failed, now: datetime) -> InstanceStatus:
    """Ends the run and starts its `onFailure` in one move, so that no crash comes between."""
    run, completed = runs.active(instance.status), instance.status.completed
    plans = target.blueprint.plans
    follower = "" if run.cause in _WITH_NO_RECOURSE else plans[run.plan].on_failure
    is_bystander = not run.cause.lifecycle and origins.is_half_changed(instance.status)
    if follower == ROLLBACK and (is_bystander or _follows_one_way_upgrade(instance.status, target)):
        follower = ""
        failure = replace(failure, message=f"{failure.message.rstrip('.')}. {_NOT_ROLLED_BACK}")
    instance = instance.but(status=runs.fail(instance.status, failure, now))
    yields = run.cause.lifecycle or run.yields
    if follower == ROLLBACK and completed:
        order = Order(ROLLBACK, Cause.ROLLBACK, yields=yields)
        status = runs.opened(instance, completed, order, now)
        return runs.with_plan(status, progress.begun(ROLLBACK, _ROLLBACK_PLAN, status.runs[0].uid))
    if follower == ROLLBACK or follower not in plans:
        return instance.status
    shared = {each.name for each in plans[follower].inputs} & run.inputs.keys()
    inputs = {name: run.inputs[name] for name in shared}
    order = Order(follower, Cause.FAILURE, inputs=inputs, yields=yields)
    return runs.start(instance, target, order, now)


def _follows_one_way_upgrade(status: InstanceStatus, target: Target) -> bool:
    """Only the upgrade plan can say that the earlier version is safe to go back to."""
    attempt, blueprint = status.attempted, target.blueprint
    if attempt is None or attempt.cause is not Cause.UPGRADE or not attempt.done:
        return False
    return blueprint.plans[blueprint.upgrade_plan].on_failure != ROLLBACK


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
    step = progress.step_at(plan, RESTORE).but(tasks=tasks)
    return runs.with_plan(status, progress.with_step(plan, RESTORE, step))


def beyond_restoring(status: InstanceStatus) -> list[InventoryEntry]:
    """Changed, with no earlier state of ours to return to: adopted, or left by KUDO."""
    changed = (entry for entry in status.inventory if entry.pending and not entry.origin)
    return [entry for entry in changed if not (entry.fresh or entry.one_off or entry.requested)]


def to_remove(entry: InventoryEntry) -> bool:
    """A failed Job stays, for its logs."""
    return entry.fresh and not entry.keep and not entry.one_off


def rolled_back(status: InstanceStatus, installed: Target, now: datetime) -> InstanceStatus:
    """The attempt stays failed, with nothing of it left in the cluster but what is kept."""
    attempt = status.attempted
    status = runs.complete(status, installed, now).but(
        inventory=tuple(
            entry.but(pending=None, optional=entry.optional or entry.fresh, size=_size_after(entry))
            for entry in status.inventory
        ),
        immutable_parameters=installed.immutable_parameters,
    )
    if attempt and attempt.failure:
        return status.but(attempted=attempt.but(rolled_back=True, unsettled=(), upgrading=False))
    return status


def _size_after(entry: InventoryEntry) -> str:
    """A spared claim keeps a size that no spec asks for, so the next one does not shrink it."""
    return "0" if entry.size and entry.pending and is_spared(entry) else entry.size


def reopened(attempt: Attempt) -> Attempt:
    """Asking for the failed plan tries again. A rollback has undone the plans before it too."""
    if attempt.rolled_back:
        attempt = attempt.but(remaining=(*attempt.done, *attempt.remaining), done=())
    return attempt.but(failure="", rolled_back=False, reopened=True)


def retry(
    instance: Instance, target: Target, order: Order, failed_uid: str, now: datetime
) -> InstanceStatus:
    """Goes on from where a run failed, with that run's inputs."""
    before = instance.status
    failed = next((run for run in before.runs if run.uid == failed_uid), None)
    if failed is None or (why := why_not_resumable(before, failed, order.plan, target)):
        why = why if failed else f'There is no run "{failed_uid}" in the Instance\'s history.'
        advice = "To run the whole plan, use `kudo plan trigger`."
        status = runs.opened(instance, target.revision, order, now)
        return runs.fail(status, Failed("CannotRetry", f"{why} {advice}"), now)
    status = runs.start(instance, target, replace(order, inputs=failed.inputs), now)
    later = (run for run in before.runs if run.number > failed.number)
    plan, run = runs.plan_of(before, failed), status.active_run
    if plan is None or run is None or any(each.cause is Cause.ROLLBACK for each in later):
        return status
    return runs.with_plan(status, progress.continued(plan, run.uid))


def why_not_resumable(status: InstanceStatus, run: Run, plan: str, target: Target) -> str:
    if (run.plan, run.status) != (plan, State.FATAL_ERROR) or run.cause is Cause.ROLLBACK:
        return f'Run {run.number} is not a failed run of plan "{plan}".'
    if runs.plan_of(status, run) is None:
        return f"Run {run.number} did not start, or its plan has run again since."
    if run.digest != target.revision.digest:
        return f"The spec or the OperatorVersion has changed since run {run.number}."
    return ""
