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
from kudo_py.engine.target import Obstacle, Target, public_digest, resolve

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
    """Return the spec, if need be with the values it last ran with, or else the completed one."""
    desired, status = resolve(instance, wanted, supply), instance.status
    target = (
        desired
        if isinstance(desired, Target)
        else _with_recorded_values(resolve(instance, wanted), status)
        or _completed_target(installed, status)
    )
    return target if target and CLEANUP in target.blueprint.plans else None


def _with_recorded_values(spec: Target | Obstacle, status: InstanceStatus) -> Target | None:
    """A source in `parametersFrom` is often deleted together with the Instance."""
    if isinstance(spec, Obstacle):
        return None
    for record in filter(None, (*reversed(status.engaged), status.completed)):
        if public_digest(record.digest) == spec.revision.digest:
            values = {
                name: record.parameters[name] for name in spec.unread & record.parameters.keys()
            }
            revision = spec.revision.but(
                digest=record.digest, parameters=spec.revision.parameters | values
            )
            return replace(spec, revision=revision, unread=frozenset())
    return None


def _completed_target(installed: Blueprint | None, status: InstanceStatus) -> Target | None:
    completed, run = status.completed, _cleanup_run(status)
    if not (completed and installed):
        return None
    if run and (run.digest, installed.content) == (completed.digest, completed.content):
        return Target(installed, completed)  # It began with this spec, and need not start again.
    # With the present content in the digest, an edit of the OperatorVersion tries again.
    return Target(installed, completed.but(digest=f"{completed.digest}-{installed.content}"))


def awaited_values(
    target: Target | None, desired: Target | Obstacle, *, is_out_of_reach: bool
) -> Obstacle | None:
    """Return why the cleanup plan must wait for its values, and neither fail nor be skipped."""
    has_no_copy = target and any(map(is_sealed, target.revision.parameters.values()))
    if isinstance(desired, Target) or not (is_out_of_reach or has_no_copy):
        return None
    advice = f'To go without the "{CLEANUP}" plan, remove the finalizer {marks.FINALIZER}.'
    return replace(desired, message=f"{desired.message.rstrip('.')}. {advice}")


def decide_waiting(instance: Instance, now: datetime, at_work: Sequence[str]) -> InstanceStatus:
    """Return the status while the cleanup plan waits for its values: it can still be cancelled."""
    status = instance.status
    run = status.active_run
    if run and run.cause is Cause.DELETION and _is_stopped(instance, run):
        return cancel(status, _STOPPED, at_work, now)
    return status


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
    if _is_stopped(instance, run):
        return _STOPPED
    return NEWER_SPEC if run.digest != target.revision.digest else None


def _is_stopped(instance: Instance, run: Run) -> bool:
    return bool(run.cancelled_at or directives.cancellation(instance, run, ()))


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


def why_skipped(wanted: Blueprint | None, desired: Target | Obstacle) -> str:
    if wanted is None:
        return "its OperatorVersion is gone"
    if isinstance(desired, Target):
        return f"{wanted} no longer has it"
    return f"the spec cannot run, and no earlier one can either. {desired.message.rstrip('.')}"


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
