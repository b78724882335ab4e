"""The events that a change of status amounts to. Their wording is KUDO's, which scripts match."""

from collections.abc import Iterator
from itertools import starmap
from typing import NamedTuple

from kudo_py.api.progress import State
from kudo_py.api.runs import Run
from kudo_py.api.status import DRIFTED, READY, SCHEDULE_BLOCKED, STALLED, InstanceStatus
from kudo_py.engine.data.retained_values import REPLACED
from kudo_py.engine.kudo_compat.migration import needs_migration
from kudo_py.engine.objects.ownership import AWAITING_RESTORE, CLAIM_LOST, CLAIM_TERMINATING
from kudo_py.engine.runs import records, transitions
from kudo_py.engine.spec.desired_state import INVALID_SPEC
from kudo_py.engine.spec.validation import INVALID_OPERATOR_VERSION
from kudo_py.engine.status.automation_conditions import news_between
from kudo_py.engine.status.conditions import FORBIDDEN, ROLLED_BACK

_WARNINGS = {
    (READY, INVALID_SPEC),
    (READY, INVALID_OPERATOR_VERSION),
    (READY, FORBIDDEN),
    (READY, ROLLED_BACK),
    *((STALLED, reason) for reason in (AWAITING_RESTORE, CLAIM_LOST, CLAIM_TERMINATING, REPLACED)),
}


class Event(NamedTuple):
    """A Kubernetes event to record on an Instance."""

    reason: str
    message: str
    warning: bool = False
    run: Run | None = None
    ends_run: bool = False


def events_between(before: InstanceStatus, after: InstanceStatus) -> Iterator[Event]:
    if needs_migration(before) and after.run:  # KUDO has already reported these runs.
        yield Event("TakenOver", "Took over this Instance from KUDO.")
        return
    yield from starmap(Event, news_between(before, after))
    first_new = records.next_number(before)
    were_active = {run.number for run in before.active_runs}
    for run in reversed(after.runs):
        is_new = run.number >= first_new
        if is_new:
            yield Event("PlanStarted", f"Execution of plan {run.plan} started", run=run)
        if run.status.terminal and (is_new or run.number in were_active):
            ending = f"Execution of plan {run.plan} finished with status {run.status}"
            if run.status is State.COMPLETE:
                yield Event("PlanFinished", ending, run=run, ends_run=True)
            else:
                intended = run.reason in transitions.INTERRUPTED_REASONS
                message = f"{ending}: {run.message}"
                yield Event(run.reason, message, warning=not intended, run=run, ends_run=True)

    for condition in after.conditions:
        earlier = before.condition(condition.type)
        is_news = earlier is None or earlier.message != condition.message
        is_trouble = condition.type in (DRIFTED, SCHEDULE_BLOCKED)
        if is_news and (is_trouble or (condition.type, condition.reason) in _WARNINGS):
            yield Event(condition.reason, condition.message, warning=True)
