"""What the deletion of an Instance needs."""

from kudo_py.api import marks
from kudo_py.api.instance import Instance
from kudo_py.api.progress import State
from kudo_py.api.status import Cause, InstanceStatus
from kudo_py.engine import runs
from kudo_py.engine.blueprint import CLEANUP, Blueprint
from kudo_py.engine.conditions import PLAN_FAILED
from kudo_py.engine.target import Obstacle, Target, resolve


def needs_finalizer(instance: Instance, blueprint: Blueprint | None, *, present: bool) -> bool:
    """Only for what the garbage collector cannot do."""
    if instance.deleting:
        return present
    status = instance.status
    if any(entry.cluster_scoped and not entry.keep for entry in status.inventory):
        return True
    if blueprint is None or status.run is None:
        return present
    return CLEANUP in blueprint.plans


def cleanup_target(
    instance: Instance, wanted: Blueprint | None, installed: Blueprint | None
) -> Target | None:
    """The spec if it is sound, or else the last one that completed."""
    target, completed = resolve(instance, wanted), instance.status.completed
    if isinstance(target, Obstacle):
        if not (completed and installed):
            return None
        # With the present content in the digest, an edit of the OperatorVersion tries again.
        target = Target(installed, completed.but(digest=f"{completed.digest}-{installed.content}"))
    return target if CLEANUP in target.blueprint.plans else None


def cleanup_was_skipped(status: InstanceStatus) -> bool:
    plan = status.plan_status.get(CLEANUP)
    return plan is not None and plan.status is not State.COMPLETE


def failed_cleanup(instance: Instance) -> Obstacle | None:
    run = instance.status.run
    if not (run and run.cause is Cause.DELETION and run.reason) or run.reason in runs.CUT_SHORT:
        return None
    return Obstacle(
        PLAN_FAILED,
        f'Plan "{CLEANUP}" failed: {run.message.rstrip(".")}. To try again, fix the parameters or '
        "the OperatorVersion, or ask for it in spec.planExecution. To go without it, remove the "
        f"finalizer {marks.FINALIZER}.",
    )
