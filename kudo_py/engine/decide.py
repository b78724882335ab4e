"""Which run an Instance should be in. Deciding again on the result changes nothing."""

from kudo_py.api.instance import Instance, PlanExecution
from kudo_py.api.progress import State
from kudo_py.api.status import Cause, InstanceStatus, Request, Run
from kudo_py.engine import runs
from kudo_py.engine.blueprint import CLEANUP, DEPLOY, Blueprint
from kudo_py.engine.choice import attempt_for
from kudo_py.engine.limits import REMEMBERED_REQUESTS
from kudo_py.engine.outcome import Failed
from kudo_py.engine.target import Obstacle, Target
from kudo_py.engine.values import digest_of

_NEWER_SPEC = Failed(runs.SUPERSEDED, "Superseded by a newer spec or OperatorVersion.")
_NEWER_REQUEST = Failed(runs.SUPERSEDED, "Superseded by a new request for the same plan.")
_NEWER_CONTENT = Failed(runs.SUPERSEDED, "Its OperatorVersion changed, so it will start again.")
_WITHDRAWN = Failed(runs.CANCELLED, "Cancelled by removing spec.planExecution.")
_DELETED = Failed(runs.SUPERSEDED, "Superseded by the deletion of the Instance.")
_NO_CLEANUP = Failed(runs.CANCELLED, "Cancelled: the cleanup plan can no longer run.")


def decide(
    instance: Instance, desired: Target | Obstacle, run_source: Blueprint | None, now: str
) -> InstanceStatus:
    """For a live Instance. `run_source` is the OperatorVersion of a requested run under way.

    An obstacle pauses a lifecycle run rather than ending it, so undoing a typo costs nothing.
    """
    status = _end_outdated_run(instance, desired, run_source, now)
    request = status.last_request
    if request and not request.uid and not _asks_for(instance, request) and not status.active_run:
        status = status.but(last_request=None)
    if isinstance(desired, Obstacle):
        return status
    status = runs.with_every_plan(status, desired.blueprint)
    status = status.but(attempted=attempt_for(status, desired))
    if status.active_run:
        return status
    return _start_next(instance.but(status=status), desired, now)


def decide_cleanup(instance: Instance, target: Target | None, now: str) -> InstanceStatus:
    """For an Instance being deleted. `target` is None when no cleanup plan can run."""
    status = instance.status
    if run := status.active_run:
        if run.cause is not Cause.DELETION:
            status = runs.fail(status, _DELETED, now)
        elif target is None:
            status = runs.fail(status, _NO_CLEANUP, now)
        elif run.digest != target.revision.digest:
            status = runs.fail(status, _NEWER_SPEC, now)
    last = status.run if status.run and status.run.cause is Cause.DELETION else None
    asked = instance.spec.plan_execution
    again = asked.plan_name == CLEANUP and has_new_request(instance.but(status=status))
    if target is None or (last and _stands(last, target, again=again)):
        return status
    if again:
        number = status.run.number + 1 if status.run else 1
        status = status.but(last_request=Request(plan_name=CLEANUP, uid=asked.uid, run=number))
    return runs.start(instance.but(status=status), target, CLEANUP, Cause.DELETION, now)


def run_target(
    status: InstanceStatus, desired: Target | Obstacle, run_source: Blueprint | None
) -> Target | None:
    """What the run under way works from; None if there is no run, or it is paused."""
    run = status.active_run
    if run is None:
        return None
    if isinstance(desired, Target) and desired.revision.digest == run.digest:
        return desired
    return Target(run_source, run.revision) if run.revision and run_source else None


def request_is_spent(instance: Instance) -> bool:
    """Whether `spec.planExecution` is one without a `uid` whose run has ended."""
    request, run = instance.status.last_request, instance.status.active_run
    if request is None or request.uid or not _asks_for(instance, request):
        return False
    return run is None or run.number != request.run


def _stands(cleanup: Run, target: Target, *, again: bool) -> bool:
    """A failed cleanup is tried again only when something has been fixed, or when asked."""
    if cleanup.status is not State.FATAL_ERROR:
        return True
    unchanged = cleanup.digest == target.revision.digest and cleanup.reason != runs.CANCELLED
    return unchanged and not again


def _end_outdated_run(
    instance: Instance, desired: Target | Obstacle, run_source: Blueprint | None, now: str
) -> InstanceStatus:
    status, asked = instance.status, instance.spec.plan_execution
    run, request = status.active_run, status.last_request
    if run is None:
        return status
    if run.revision is None or request is None:
        if isinstance(desired, Target) and desired.revision.digest != run.digest:
            return runs.fail(status, _NEWER_SPEC, now)
    elif not asked.plan_name:
        return runs.fail(status, _WITHDRAWN, now)
    elif asked.plan_name == run.plan and asked.uid != request.uid:
        return runs.fail(status, _NEWER_REQUEST, now)
    elif run_source.content != run.revision.content if run_source else isinstance(desired, Target):
        return runs.fail(status, _NEWER_CONTENT, now).but(last_request=None)
    return status


def _start_next(instance: Instance, target: Target, now: str) -> InstanceStatus:
    attempt, asked = instance.status.attempted, instance.spec.plan_execution
    # KUDO's webhook put a request for `deploy` into every new Instance. One run serves both.
    asks_to_install = instance.status.run is None and asked.plan_name == DEPLOY
    if attempt and not attempt.failure and not asks_to_install:
        return runs.start(instance, target, attempt.remaining[0], attempt.cause, now)
    if not has_new_request(instance):
        return instance.status
    cause = Cause.REQUEST
    if attempt and asked.plan_name == attempt.remaining[0]:  # Asking for the failed plan retries.
        cause = attempt.cause
        instance = instance.but(status=instance.status.but(attempted=attempt.but(failure="")))
    status = runs.start(instance, target, asked.plan_name, cause, now, asked.uid)
    request = Request(plan_name=asked.plan_name, uid=asked.uid, run=status.runs[0].number)
    spent = dict.fromkeys((_digest(asked), *status.spent_requests) if asked.uid else ())
    return status.but(
        last_request=request,
        spent_requests=tuple(spent)[:REMEMBERED_REQUESTS] or status.spent_requests,
    )


def has_new_request(instance: Instance) -> bool:
    asked, status = instance.spec.plan_execution, instance.status
    if not asked.plan_name or (status.last_request and _asks_for(instance, status.last_request)):
        return False
    # Reverting a commit can bring an older request back.
    if ran := [run for run in status.runs if (run.plan, run.uid) == (asked.plan_name, asked.uid)]:
        return all(run.reason == runs.SUPERSEDED for run in ran)
    return _digest(asked) not in status.spent_requests


def _digest(asked: PlanExecution) -> str:
    return digest_of([asked.plan_name, asked.uid])


def _asks_for(instance: Instance, request: Request) -> bool:
    asked = instance.spec.plan_execution
    return (asked.plan_name, asked.uid) == (request.plan_name, request.uid)
