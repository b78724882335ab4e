"""Proposes the cleanup plan of a deleted Instance, and says what holds the deletion up."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from kudo_py.api import well_known
from kudo_py.api.instance import Instance
from kudo_py.api.progress import State
from kudo_py.api.runs import Cause, Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.objects.ownership import is_ownerless
from kudo_py.engine.runs import plan_execution, transitions
from kudo_py.engine.runs.starting import RunRequest
from kudo_py.engine.scheduling import run_controls
from kudo_py.engine.scheduling.cleanup_spec import cleanup_run, lacks_values
from kudo_py.engine.scheduling.proposals import DecisionInputs, Hold, Proposal
from kudo_py.engine.spec.desired_state import Blocker, DesiredState
from kudo_py.engine.spec.parsed_version import CLEANUP, ParsedVersion
from kudo_py.engine.status.conditions import PLAN_FAILED
from kudo_py.errors import sentences

CLEANUP_CANCELLED = "CleanupCancelled"

_DELETED = Failed(transitions.SUPERSEDED, "Superseded by the deletion of the Instance.")
_NO_CLEANUP = Failed(transitions.CANCELLED, "Cancelled: the cleanup plan can no longer run.")
# Cancelling it is no decision to go without it, so this counts as a failure.
_STOPPED = Failed(CLEANUP_CANCELLED, "It was cancelled on request.")


def review_active_runs(instance: Instance, inputs: DecisionInputs, now: datetime) -> InstanceStatus:
    """End the active runs of a deleted Instance, except a cleanup that can go on."""
    status, run, target = instance.status, instance.status.active_run, inputs.desired
    awaited = inputs.still_running.get(run.uid, ()) if run else ()
    if isinstance(target, Blocker):  # While cleanup waits for its values, it can be cancelled.
        if run and run.cause is Cause.DELETION and _is_stopped(instance, run):
            return transitions.cancel(status, run.uid, _STOPPED, awaited, now)
        return status
    for run in status.active_runs:
        if cause := _why_run_ends(instance, run, target):
            status = transitions.cancel(
                status, run.uid, cause, awaited if cause is _STOPPED else (), now
            )
    instance, last = instance.replace(status=status), cleanup_run(status)
    if target and last and last.digest == target.revision.digest and not _is_due(instance, target):
        return status.replace(run=last.replace(revision=target.revision))  # With what it had lost.
    return status


def propose(instance: Instance, inputs: DecisionInputs, now: datetime) -> Iterator[Proposal | Hold]:
    """Propose the cleanup plan. No other plan starts once the Instance is deleted."""
    if not instance.deleting:
        return
    status, target = instance.status, inputs.desired
    if isinstance(target, DesiredState) and _is_due(instance, target):
        if _is_requested(instance):
            status = plan_execution.record_request(status, instance.spec.plan_execution)
        yield Proposal(RunRequest(CLEANUP, Cause.DELETION), target, status)
    yield Hold()


def needs_finalizer(
    instance: Instance, parsed_version: ParsedVersion | None, *, present: bool
) -> bool:
    """Return whether deleting the Instance takes work that the garbage collector cannot do."""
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
    return replace(desired, message=sentences(desired.message, advice), stalled=stalled)


def owes_cleanup(status: InstanceStatus, parsed_version: ParsedVersion | None) -> bool:
    """Return whether there is a cleanup plan that has yet to complete."""
    run = status.run
    is_done = run is not None and (run.cause, run.status) == (Cause.DELETION, State.COMPLETE)
    return parsed_version is not None and CLEANUP in parsed_version.plans and not is_done


def cleanup_was_skipped(status: InstanceStatus) -> bool:
    """Return whether there is a cleanup plan that the deletion has not completed."""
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
    """Return the blocker for a cleanup plan that failed or was cancelled, with what to do next."""
    run = cleanup_run(instance.status)
    if not (run and run.reason) or run.reason in transitions.INTERRUPTED_REASONS:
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
    return Blocker(PLAN_FAILED, sentences(*parts))


def _is_due(instance: Instance, target: DesiredState) -> bool:
    """Return whether the cleanup plan should start.

    A failed one runs again when it is requested or fixed, and a cancelled one only on request.
    """
    if (last := cleanup_run(instance.status)) is None:
        return True
    if last.status is not State.FATAL_ERROR:
        return False
    if _is_requested(instance):
        return True
    has_changed = (
        last.digest != target.revision.digest or last.reason in transitions.CANCELLED_REASONS
    )
    return has_changed and last.reason != CLEANUP_CANCELLED


def _is_requested(instance: Instance) -> bool:
    is_for_cleanup = instance.spec.plan_execution.plan_name == CLEANUP
    return is_for_cleanup and plan_execution.has_new_request(instance)


def _why_run_ends(instance: Instance, run: Run, target: DesiredState | None) -> Failed | None:
    if run.cause is not Cause.DELETION:
        return _DELETED
    if target is None:
        return _NO_CLEANUP
    if _is_stopped(instance, run):
        return _STOPPED
    return transitions.NEWER_SPEC if run.digest != target.revision.digest else None


def _is_stopped(instance: Instance, run: Run) -> bool:
    return bool(run.cancelled_at or run_controls.cancellation(instance, run, ()))
