"""What the deletion of an Instance needs."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from kudo_py.api import marks
from kudo_py.api.instance import Instance
from kudo_py.api.progress import State
from kudo_py.api.status import Cause, InstanceStatus, Run
from kudo_py.engine import directives, plan_execution, runs
from kudo_py.engine.blueprint import CLEANUP, Blueprint
from kudo_py.engine.cancellation import cancel
from kudo_py.engine.conditions import PLAN_FAILED
from kudo_py.engine.decide import NEWER_SPEC
from kudo_py.engine.outcome import Failed
from kudo_py.engine.ownership import is_ownerless
from kudo_py.engine.runs import Order
from kudo_py.engine.sealing import is_sealed
from kudo_py.engine.supply import Supply
from kudo_py.engine.target import Obstacle, Target, resolve

CLEANUP_CANCELLED = "CleanupCancelled"

_DELETED = Failed(runs.SUPERSEDED, "Superseded by the deletion of the Instance.")
_NO_CLEANUP = Failed(runs.CANCELLED, "Cancelled: the cleanup plan can no longer run.")
# Cancelling it is no decision to go without it, so this counts as a failure.
_STOPPED = Failed(CLEANUP_CANCELLED, "It was cancelled on request.")


def needs_finalizer(instance: Instance, blueprint: Blueprint | None, *, present: bool) -> bool:
    """Only for what the garbage collector cannot do."""
    if instance.deleting:
        return present
    status = instance.status
    if any(is_ownerless(entry) and not entry.keep for entry in status.inventory):
        return True
    if blueprint is None or status.run is None:
        return present
    return CLEANUP in blueprint.plans


def cleanup_target(
    instance: Instance,
    wanted: Blueprint | None,
    installed: Blueprint | None,
    supply: Supply | Obstacle | None = None,
) -> Target | None:
    """The spec if it is sound, or else the last one that completed."""
    target, completed = resolve(instance, wanted, supply), instance.status.completed
    if isinstance(target, Obstacle):
        if not (completed and installed):
            return None
        # With the present content in the digest, an edit of the OperatorVersion tries again.
        digest = f"{completed.digest}-{installed.content}"
        run = _cleanup_run(instance.status)
        if run and (run.digest, installed.content) == (completed.digest, completed.content):
            digest = run.digest  # It began with this very spec, so it need not start again.
        target = Target(installed, completed.but(digest=digest))
    return target if CLEANUP in target.blueprint.plans else None


def awaited_values(
    target: Target | None, supply: Supply | Obstacle, *, is_out_of_reach: bool
) -> Obstacle | None:
    """Return why the cleanup plan must wait for its values, and neither fail nor be skipped."""
    if not isinstance(supply, Obstacle):
        return None
    has_no_copy = target and any(map(is_sealed, target.revision.parameters.values()))
    if not (is_out_of_reach or has_no_copy):
        return None
    advice = f'To go without the "{CLEANUP}" plan, remove the finalizer {marks.FINALIZER}.'
    return replace(supply, message=f"{supply.message.rstrip('.')}. {advice}")


def decide_cleanup(
    instance: Instance, target: Target | None, now: datetime, at_work: Sequence[str] = ()
) -> InstanceStatus:
    """`target` is None when no cleanup plan can run."""
    status, asked = instance.status, instance.spec.plan_execution
    if (run := status.active_run) and (ending := _ending(instance, run, target)):
        status = cancel(status, ending, at_work if ending is _STOPPED else (), now)
    instance = instance.but(status=status)
    last = _cleanup_run(status)
    again = asked.plan_name == CLEANUP and plan_execution.has_new_request(instance)
    if target is None or (last and _stands(last, target, again=again)):
        return status
    status = runs.start(instance, target, Order(CLEANUP, Cause.DELETION), now)
    return plan_execution.taken_up(status, asked) if again else status


def _cleanup_run(status: InstanceStatus) -> Run | None:
    return status.run if status.run and status.run.cause is Cause.DELETION else None


def _ending(instance: Instance, run: Run, target: Target | None) -> Failed | None:
    if run.cause is not Cause.DELETION:
        return _DELETED
    if target is None:
        return _NO_CLEANUP
    if run.cancelled_at or directives.cancellation(instance, run, ()):
        return _STOPPED
    return NEWER_SPEC if run.digest != target.revision.digest else None


def _stands(cleanup: Run, target: Target, *, again: bool) -> bool:
    """A failed cleanup is tried again only when something has been fixed, or when asked."""
    if cleanup.status is not State.FATAL_ERROR:
        return True
    unchanged = cleanup.digest == target.revision.digest and cleanup.reason not in runs.CALLED_OFF
    return unchanged and not again


def owes_cleanup(status: InstanceStatus, blueprint: Blueprint | None) -> bool:
    run = status.run
    is_done = run is not None and (run.cause, run.status) == (Cause.DELETION, State.COMPLETE)
    return blueprint is not None and CLEANUP in blueprint.plans and not is_done


def cleanup_was_skipped(status: InstanceStatus) -> bool:
    plan = status.plan_status.get(CLEANUP)
    return plan is not None and plan.status is not State.COMPLETE


def failed_cleanup(instance: Instance) -> Obstacle | None:
    run = _cleanup_run(instance.status)
    if not (run and run.reason) or run.reason in runs.CUT_SHORT:
        return None
    return Obstacle(
        PLAN_FAILED,
        f'Plan "{CLEANUP}" failed: {run.message.rstrip(".")}. To try again, fix the parameters or '
        "the OperatorVersion, or ask for it in spec.planExecution. To go without it, remove the "
        f"finalizer {marks.FINALIZER}.",
    )
