"""Which run an Instance should be in. Deciding again on the result changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.status import Attempt, Cause, InstanceStatus, Run
from kudo_py.engine import directives, origins, plan_execution, plan_runs, recourse, runs, trials
from kudo_py.engine.blueprint import DEPLOY
from kudo_py.engine.cancellation import cancel
from kudo_py.engine.choice import attempt_for
from kudo_py.engine.outcome import Failed
from kudo_py.engine.runs import Order
from kudo_py.engine.target import Obstacle, Target

NEWER_SPEC = Failed(runs.SUPERSEDED, "Superseded by a newer spec or OperatorVersion.")
_SOURCE_LOST = Failed(
    "OperatorVersionLost", "The OperatorVersion that it started from is gone, with its snapshot."
)


@dataclass(frozen=True)
class Situation:
    """What is known beyond the Instance itself."""

    desired: Target | Obstacle
    installed: Target | None = None
    """The last completed revision. It is needed only when a request is waiting."""
    pinned: Target | None = None
    """The revision that the run under way carries, if it does."""
    plan_runs: Sequence[PlanRun] = ()
    at_work: Sequence[str] = ()
    """The Jobs and commands that a run must see stop, if it is cancelled."""


def decide(instance: Instance, situation: Situation, now: datetime) -> InstanceStatus:
    """For a live Instance.

    An obstacle pauses a lifecycle run rather than ending it, so undoing a typo costs nothing.
    """
    status, desired = instance.status, situation.desired
    if (run := status.active_run) and (ending := _ending(instance, run, situation)):
        if ending.reason == runs.CANCELLED:
            status = cancel(status, ending, situation.at_work, now)
        else:
            status = runs.fail(status, ending, now)
        if ending is plan_execution.NEWER_CONTENT:
            status = status.but(last_request=None)
    status = plan_execution.without_cleared_request(instance.but(status=status))
    if isinstance(desired, Target):
        status = runs.with_every_plan(status, desired.blueprint)
        status = status.but(attempted=attempt_for(status, desired))
        status = trials.noted(instance.but(status=status), instance.status.attempted, desired, now)
    instance = instance.but(status=origins.settled(status))
    if status.active_run:
        may_go_on = run_target(instance, situation) is not None
        return runs.resumed(status, now) if may_go_on else runs.paused(status, now)
    return instance.status if instance.spec.suspend else _start_next(instance, situation, now)


def run_target(instance: Instance, situation: Situation) -> Target | None:
    """What the run under way works from; None if there is no run, or it is paused."""
    run = instance.status.active_run
    if run is None or run.cancelled_at or instance.spec.suspend:
        return None
    candidates = (situation.desired, situation.pinned, situation.installed)
    for target in candidates if run.revision else candidates[:1]:
        if isinstance(target, Target) and target.revision.digest == run.digest:
            return target
    return None


def _ending(instance: Instance, run: Run, situation: Situation) -> Failed | None:
    desired = situation.desired
    if cancellation := directives.cancellation(instance, run, situation.plan_runs):
        return cancellation
    if run.cancelled_at:  # Its Jobs are being deleted, so it cannot be taken back.
        withdrawal = plan_execution.ending_of(instance, run, desired)
        is_withdrawn = withdrawal and withdrawal.reason == runs.CANCELLED
        return withdrawal if is_withdrawn else directives.CANCELLATION
    if run.revision is None:
        is_outdated = isinstance(desired, Target) and desired.revision.digest != run.digest
        return NEWER_SPEC if is_outdated else None
    if run.yields and isinstance(desired, Target):
        attempt = attempt_for(instance.status, desired)
        if attempt and not attempt.failure:
            return NEWER_SPEC
    ending = plan_execution.ending_of(instance, run, desired)
    return ending or (None if situation.pinned else _SOURCE_LOST)


def _start_next(instance: Instance, situation: Situation, now: datetime) -> InstanceStatus:
    """The spec's plans go first, then `spec.planExecution`, then the PlanRuns."""
    status, desired, asked = instance.status, situation.desired, instance.spec.plan_execution
    attempt = status.attempted if isinstance(desired, Target) else None
    plan_run = None
    target: Target | None
    if plan_execution.has_new_request(instance):
        request = Order(asked.plan_name, Cause.REQUEST, asked.uid)
    elif plan_run := next(iter(plan_runs.waiting(status, situation.plan_runs)), None):
        spec, metadata = plan_run.spec, plan_run.metadata
        request = Order(spec.plan, Cause.REQUEST, metadata.uid, metadata.name, spec.inputs)
    else:
        request = None

    if attempt and request and attempt.failure and request.plan == attempt.remaining[0]:
        attempt = recourse.reopened(attempt)
        instance = instance.but(status=status.but(attempted=attempt))
    if attempt and not attempt.failure and isinstance(desired, Target):
        if request is None or not _serves(request, attempt, status):
            return runs.start(instance, desired, Order(attempt.remaining[0], attempt.cause), now)
        request, target = replace(request, cause=attempt.cause), desired
    elif request is None or (target := target_for_request(status, situation)) is None:
        return status

    if plan_run is None:
        return plan_execution.taken_up(runs.start(instance, target, request, now), asked)
    if plan_run.spec.retry_of:
        return recourse.retry(instance, target, request, plan_run.spec.retry_of, now)
    return runs.start(instance, target, request, now)


def _serves(request: Order, attempt: Attempt, status: InstanceStatus) -> bool:
    """Whether one run is both the request's and the next that the spec needs."""
    if request.plan != attempt.remaining[0]:
        return False
    if status.run is None:  # KUDO's webhook put a request for `deploy` into every new Instance.
        return request.plan == DEPLOY and not request.plan_run
    return attempt.reopened


def target_for_request(status: InstanceStatus, situation: Situation) -> Target | None:
    """What is in the cluster. A typo in the spec must not stop the backups."""
    desired = situation.desired
    if isinstance(desired, Obstacle):
        return situation.installed
    if status.attempted and not origins.is_half_changed(status):
        return situation.installed or desired
    return desired
