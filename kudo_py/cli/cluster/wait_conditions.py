"""Decides whether a wait is over. A condition raises once it can no longer be met."""

from dataclasses import dataclass

from kudo_py.api.instance import Instance
from kudo_py.api.progress import State
from kudo_py.api.runs import Attempt, Run
from kudo_py.api.status import READY, RECONCILING, STALLED
from kudo_py.engine.base import sharding
from kudo_py.engine.base.canonical import same
from kudo_py.engine.runs.plan_execution import has_new_request
from kudo_py.engine.spec.desired_state import is_observed
from kudo_py.engine.status.automation_conditions import EXHAUSTED_REASONS
from kudo_py.engine.status.conditions import PLAN_FAILED, ROLLED_BACK
from kudo_py.errors import KudoError
from kudo_py.views.readiness import SUSPENSION, why_not_ready
from kudo_py.views.runs import follows_a_failure, has_failed_for_good

NO_CONTROLLER = (
    "No controller has taken up the Instance. Is one running? Start it with `kudo controller`."
)


def no_controller_advice(instance: Instance) -> str:
    """Return what to tell the user if no controller observes the Instance."""
    if not (shard := sharding.holder_of(instance.metadata.labels)):
        return NO_CONTROLLER
    return (
        f"The Instance is with {sharding.display_name(shard)}, which has not taken this up. "
        f"Is it running? {sharding.missing_shard_advice(shard)}"
    )


def deletion_is_observed(instance: Instance) -> bool:
    return instance.deleting and is_observed(instance)


def is_ready(written: Instance, instance: Instance | None, replaced: Attempt | None = None) -> bool:
    """Return whether the spec that was written has been reached, and everything is healthy.

    An edit of the OperatorVersion raises no generation, so the status can look current while it
    still describes the attempt that the edit `replaced`.
    """
    name = written.metadata.name
    if instance is None or instance.deleting:
        raise KudoError(f'Instance "{name}" was deleted before it became ready.')
    if not _still_asks_for(written, instance):
        raise KudoError(
            f'Instance "{name}" was changed by someone else, which supersedes this change. '
            f"See `kudo plan status --instance {name}`."
        )
    attempt = instance.status.attempted
    if not is_observed(instance) or (replaced and attempt and attempt.digest == replaced.digest):
        return False
    _fail_if_stalled(instance)
    ready = instance.status.condition(READY)
    return ready is not None and ready.status == "True"


def is_idle(first: Instance, instance: Instance | None) -> bool:
    """Return whether the controller has nothing more to do."""
    if instance is None:
        raise KudoError(f'Instance "{first.metadata.name}" was deleted.')
    status = instance.status
    is_due = _is_held_by_suspension(instance) and not status.condition(STALLED)
    return is_observed(instance) and not (status.condition(RECONCILING) or is_due)


def require_success(instance: Instance) -> None:
    """Fail if the latest run failed. A requested run can fail without stalling the Instance."""
    _fail_if_stalled(instance)
    run = next((run for run in instance.status.runs if not follows_a_failure(run)), None)
    if run and has_failed_for_good(run):
        raise KudoError(f'Plan "{run.plan}" failed: {run.message}')


def finally_has_ended(uid: str, first: Instance, instance: Instance | None) -> bool:
    """Return whether nothing more follows a run that has ended."""
    if instance is None or instance.deleting:
        raise KudoError(f'Instance "{first.metadata.name}" was deleted before `finally` had run.')
    return not any(run.uid == uid and run.finally_plan for run in instance.status.runs)


def is_gone(_first: Instance, instance: Instance | None) -> bool:
    """Return whether the Instance is gone. Fail if its cleanup plan has failed."""
    if instance and deletion_is_observed(instance):
        stalled = instance.status.condition(STALLED)
        if stalled and stalled.reason == PLAN_FAILED:
            raise KudoError(stalled.message)
    return instance is None


def runs_since(first: Instance, instance: Instance) -> list[Run]:
    """Return the runs that matter to a wait that began at `first`, oldest first."""
    status, generation = instance.status, first.metadata.generation
    # A run of an earlier generation matters if it outlasts the change.
    carried_on = status.active_runs if is_observed(instance) else ()
    ended_before = {run.uid for run in first.status.runs if run.status.terminal}
    return [
        run
        for run in reversed(status.runs)
        if run.uid not in ended_before and (run.generation >= generation or run in carried_on)
    ]


def progress_note(instance: Instance) -> str:
    """Return why the wait goes on, unless a plan's steps or an error will say it."""
    status = instance.status
    if _is_held_by_suspension(instance):
        return SUSPENSION
    return "" if status.active_runs or status.condition(STALLED) else why_not_ready(instance)


def require_unblocked_queue(instance: Instance) -> None:
    """Fail if the Instance is stalled in a way that keeps requested plans from running.

    They still run after a failed plan, and with an invalid spec they run at the installed revision.
    """
    status, stalled = instance.status, instance.status.condition(STALLED)
    if stalled and stalled.reason not in (PLAN_FAILED, ROLLED_BACK, *EXHAUSTED_REASONS):
        run = status.active_run
        if run.cause.lifecycle if run else status.completed is None:
            raise KudoError(f"The run cannot go on until this is fixed: {stalled.message}")


def _is_held_by_suspension(instance: Instance) -> bool:
    status = instance.status
    has_work = status.active_runs or (status.attempted and not status.attempted.failure)
    return instance.spec.suspend and not instance.deleting and bool(has_work)


def _fail_if_stalled(instance: Instance) -> None:
    if stalled := instance.status.condition(STALLED):
        raise KudoError(stalled.message)


def _still_asks_for(written: Instance, instance: Instance) -> bool:
    values = instance.spec.parameters
    return written.operator_version_key == instance.operator_version_key and all(
        same(value, values.get(name)) for name, value in written.spec.parameters.items()
    )


@dataclass
class PlanExecutionTracker:
    """Follows a request in `spec.planExecution`.

    It remembers the run's number, since the status names only the run of the latest request.
    """

    number: int | None = None

    def is_complete(self, written: Instance, instance: Instance | None) -> bool:
        """Return whether the plan that `written` requests has completed. Fail if it cannot."""
        asked, name = written.spec.plan_execution, written.metadata.name
        title = f'Plan "{asked.plan_name}"'
        if instance is None:
            if written.deleting:
                return True
            raise KudoError(f'Instance "{name}" was deleted before the plan had run.')
        if not is_observed(instance):
            return False
        run = self._run(written, instance)
        if run and run.status is State.COMPLETE:
            return True
        stands = instance.spec.plan_execution == asked and instance.deleting == written.deleting
        if stands and has_new_request(instance):  # Not started, or about to start again.
            stalled = instance.status.condition(STALLED)
            if stalled and not instance.status.active_runs:
                raise KudoError(f"{title} cannot start until this is fixed: {stalled.message}")
            return False
        if run is None:
            raise KudoError(f"{title} did not run: the request was replaced or withdrawn.")
        if run.status is State.FATAL_ERROR:
            raise KudoError(f"{title} failed: {run.message}")
        return False

    def _run(self, written: Instance, instance: Instance) -> Run | None:
        uid, status = written.spec.plan_execution.uid, instance.status
        if status.last_request and status.last_request.uid == uid:
            self.number = status.last_request.run
        return next(
            (run for run in status.runs if run.number == self.number or run.uid == uid), None
        )
