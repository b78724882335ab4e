"""Records the requests in `spec.planExecution`, which is KUDO's way to ask for a plan."""

from kudo_py.api.instance import Instance, PlanExecution
from kudo_py.api.progress import State
from kudo_py.api.runs import Request, Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.canonical import digest_of
from kudo_py.engine.base.limits import MAX_SPENT_REQUESTS
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs import records, transitions
from kudo_py.engine.spec.desired_state import DesiredState

_NEWER_REQUEST = Failed(transitions.SUPERSEDED, "Superseded by a new request for the same plan.")
_WITHDRAWN = Failed(transitions.CANCELLED, "Cancelled by removing spec.planExecution.")
NEWER_CONTENT = Failed(
    transitions.SUPERSEDED, "Its OperatorVersion changed, so it will start again."
)


def has_new_request(instance: Instance) -> bool:
    """Return whether `spec.planExecution` asks for a run that has not started."""
    asked, status = instance.spec.plan_execution, instance.status
    if not asked.plan_name or _is_recorded(instance):
        return False
    # Reverting a commit can bring an older request back.
    if ran := [run for run in status.runs if (run.plan, run.uid) == (asked.plan_name, asked.uid)]:
        return all(run.reason == transitions.SUPERSEDED for run in ran)
    return digest(asked) not in status.spent_requests


def request_is_spent(instance: Instance) -> bool:
    """Return whether `spec.planExecution` has no `uid` and its run has ended."""
    request = instance.status.last_request
    if request is None or request.uid or not _is_recorded(instance):
        return False
    return not _is_running(instance.status, request)


def record_request(status: InstanceStatus, asked: PlanExecution) -> InstanceStatus:
    """Record that the next run to start serves this request."""
    request = Request(
        plan_name=asked.plan_name,
        uid=asked.uid,
        run=records.next_number(status),
        stale_status=terminal_status(asked),
    )
    if asked.uid:
        spent = tuple(dict.fromkeys((digest(asked), *status.spent_requests)))
        status = status.replace(spent_requests=spent[:MAX_SPENT_REQUESTS])
    return status.replace(last_request=request)


def without_cleared_request(instance: Instance) -> InstanceStatus:
    """Forget a request that has left the spec, so that it can be made again without a `uid`."""
    status, request = instance.status, instance.status.last_request
    if request and request.stale_status not in ("", instance.spec.plan_execution.status):
        status = status.replace(last_request=request.replace(stale_status=""))
    if request is None or request.uid or _is_recorded(instance):
        return status
    return status if _is_running(status, request) else status.replace(last_request=None)


def terminal_status(asked: PlanExecution) -> str:
    return asked.status if asked.status in (State.COMPLETE, State.FATAL_ERROR) else ""


def is_abandoned(instance: Instance, run: Run) -> bool:
    """Return whether the run's request has a new terminal status, KUDO's way to cancel."""
    request = instance.status.last_request
    if request is None or request.run != run.number or not _is_recorded(instance):
        return False
    return terminal_status(instance.spec.plan_execution) not in ("", request.stale_status)


def why_run_ends(instance: Instance, run: Run, desired: DesiredState | None) -> Failed | None:
    """Return why a run that `spec.planExecution` requested must end, if it must."""
    asked, request = instance.spec.plan_execution, instance.status.last_request
    if request is None or request.run != run.number or run.revision is None:
        return None
    if not asked.plan_name:
        return _WITHDRAWN
    if asked.plan_name == run.plan and asked.uid != request.uid:
        return _NEWER_REQUEST
    if desired and desired.parsed_version.key == run.revision.operator_version_key:
        return NEWER_CONTENT if desired.parsed_version.content != run.revision.content else None
    return None


def digest(asked: PlanExecution) -> str:
    return digest_of([asked.plan_name, asked.uid])


def _is_running(status: InstanceStatus, request: Request) -> bool:
    return any(run.number == request.run for run in status.active_runs)


def _is_recorded(instance: Instance) -> bool:
    asked, request = instance.spec.plan_execution, instance.status.last_request
    return request is not None and (asked.plan_name, asked.uid) == (request.plan_name, request.uid)
