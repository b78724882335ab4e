"""What the deletion of an Instance needs."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from kudo_py.api import well_known
from kudo_py.api.instance import Instance
from kudo_py.api.progress import State
from kudo_py.api.status import Cause, InstanceStatus, Run
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.objects.ownership import is_ownerless
from kudo_py.engine.runs import plan_execution, transitions
from kudo_py.engine.runs.transitions import RunRequest, cancel
from kudo_py.engine.spec.desired_state import Blocker, DesiredState
from kudo_py.engine.spec.parsed_version import CLEANUP, ParsedVersion
from kudo_py.engine.status.conditions import PLAN_FAILED
from kudo_py.engine.triggers import run_controls
from kudo_py.engine.triggers.cleanup_spec import cleanup_run, lacks_values
from kudo_py.engine.triggers.decide import NEWER_SPEC

CLEANUP_CANCELLED = "CleanupCancelled"

_DELETED = Failed(transitions.SUPERSEDED, "Superseded by the deletion of the Instance.")
_NO_CLEANUP = Failed(transitions.CANCELLED, "Cancelled: the cleanup plan can no longer run.")
# Cancelling it is no decision to go without it, so this counts as a failure.
_STOPPED = Failed(CLEANUP_CANCELLED, "It was cancelled on request.")


def needs_finalizer(
    instance: Instance, parsed_version: ParsedVersion | None, *, present: bool
) -> bool:
    """Only for what the garbage collector cannot do."""
    if instance.deleting:
        return present
    status = instance.status
    if any(is_ownerless(entry) and not entry.keep for entry in status.inventory):
        return True
    # Its pods have no owner until its successor exists.
    if any(entry.replacement and entry.kind == "StatefulSet" for entry in status.inventory):
        return True
    if parsed_version is None or status.run is None:
        return present
    return CLEANUP in parsed_version.plans


def awaited_values(
    target: DesiredState | None, desired: DesiredState | Blocker, *, is_out_of_reach: bool
) -> Blocker | None:
    """Return why the cleanup plan must wait for its values, and neither fail nor be skipped."""
    if isinstance(desired, DesiredState) or not (
        is_out_of_reach or (target and lacks_values(target))
    ):
        return None
    advice = f'To go without the "{CLEANUP}" plan, remove the finalizer {well_known.FINALIZER}.'
    # Nothing brings back a source that was deleted with the Instance, so a person must.
    stalled = desired.stalled or not is_out_of_reach
    return replace(desired, message=_sentences(desired.message, advice), stalled=stalled)


def decide_waiting(instance: Instance, now: datetime, at_work: Sequence[str]) -> InstanceStatus:
    """Return the status while the cleanup plan waits for its values: it can still be cancelled."""
    status = instance.status
    run = status.active_run
    if run and run.cause is Cause.DELETION and _is_stopped(instance, run):
        return cancel(status, _STOPPED, at_work, now)
    return status


def decide_cleanup(
    instance: Instance, target: DesiredState | None, now: datetime, at_work: Sequence[str] = ()
) -> InstanceStatus:
    """`target` is None when no cleanup plan can run."""
    status, asked = instance.status, instance.spec.plan_execution
    if (run := status.active_run) and (ending := _ending(instance, run, target)):
        status = cancel(status, ending, at_work if ending is _STOPPED else (), now)
    instance = instance.replace(status=status)
    last = cleanup_run(status)
    again = asked.plan_name == CLEANUP and plan_execution.has_new_request(instance)
    if target is None:
        return status
    if last and _stands(last, target, again=again):
        if last.digest != target.revision.digest:
            return status
        return status.replace(run=last.replace(revision=target.revision))  # With what it had lost.
    status = transitions.start(instance, target, RunRequest(CLEANUP, Cause.DELETION), now)
    return plan_execution.record_request(status, asked) if again else status


def _ending(instance: Instance, run: Run, target: DesiredState | None) -> Failed | None:
    if run.cause is not Cause.DELETION:
        return _DELETED
    if target is None:
        return _NO_CLEANUP
    if _is_stopped(instance, run):
        return _STOPPED
    return NEWER_SPEC if run.digest != target.revision.digest else None


def _is_stopped(instance: Instance, run: Run) -> bool:
    return bool(run.cancelled_at or run_controls.cancellation(instance, run, ()))


def _stands(cleanup: Run, target: DesiredState, *, again: bool) -> bool:
    """A failed cleanup is tried again when asked or fixed, and a cancelled one only when asked."""
    if cleanup.status is not State.FATAL_ERROR:
        return True
    if cleanup.reason == CLEANUP_CANCELLED:
        return not again
    unchanged = (
        cleanup.digest == target.revision.digest and cleanup.reason not in transitions.CALLED_OFF
    )
    return unchanged and not again


def owes_cleanup(status: InstanceStatus, parsed_version: ParsedVersion | None) -> bool:
    run = status.run
    is_done = run is not None and (run.cause, run.status) == (Cause.DELETION, State.COMPLETE)
    return parsed_version is not None and CLEANUP in parsed_version.plans and not is_done


def cleanup_was_skipped(status: InstanceStatus) -> bool:
    """A run of the plan that was asked for before the deletion does not count."""
    run = cleanup_run(status)
    return CLEANUP in status.plan_status and (run is None or run.status is not State.COMPLETE)


def cleanup_shortfall(status: InstanceStatus) -> str:
    """Say how far a cleanup plan got that was skipped."""
    return f'The "{CLEANUP}" plan did not {"complete" if cleanup_run(status) else "run"}'


def why_skipped(wanted: ParsedVersion | None, desired: DesiredState | Blocker) -> str:
    if wanted is None:
        return "its OperatorVersion is gone."
    if isinstance(desired, DesiredState):
        return f"{wanted} no longer has it."
    return f"the spec cannot run, and no earlier one can either. {desired.message}"


def failed_cleanup(instance: Instance, desired: DesiredState | Blocker) -> Blocker | None:
    run = cleanup_run(instance.status)
    if not (run and run.reason) or run.reason in transitions.CUT_SHORT:
        return None
    fix = (
        "" if run.reason == CLEANUP_CANCELLED else "fix the parameters or the OperatorVersion, or "
    )
    parts = [
        f'Plan "{CLEANUP}" failed: {run.message}',
        f"To try again, {fix}ask for it in spec.planExecution.",
        f"To go without it, remove the finalizer {well_known.FINALIZER}.",
    ]
    if isinstance(desired, Blocker):
        parts.append(f"It uses earlier values until this is resolved: {desired.message}")
    return Blocker(PLAN_FAILED, _sentences(*parts))


def _sentences(*parts: str) -> str:
    return " ".join(each if each.endswith((".", "?")) else f"{each}." for each in parts)
