"""Inside one step: its items, its tries and its deadline.

A *turn* is one pass through the step's tasks. With `forEach` it is the index of an item, and
otherwise None.
"""

from datetime import datetime, timedelta
from typing import Any

from kudo_py.api.operator_version import Step
from kudo_py.api.progress import ItemProgress, State, StepStatus, TaskProgress
from kudo_py.engine.base import times
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.limits import MAX_ITEM_BYTES, MAX_ITEMS
from kudo_py.engine.base.outcome import Failed, Outcome, Waiting
from kudo_py.engine.parameters.values import parse_boolean, shown
from kudo_py.engine.runs.progress import replaced, with_only_what_is_done
from kudo_py.engine.runs.unfinished import Item

Turn = int | None

TIMED_OUT = "DeadlineExceeded"
_MAX_PAUSE_SECONDS = 60


def holds(condition: Any) -> bool:
    """As Jinja would have it, except for "false": a KUDO package's parameters are text."""
    spelt = parse_boolean(condition)
    return bool(condition) if spelt is None else spelt


def why_not_items(items: Any) -> str:
    if not isinstance(items, list):
        return f"this gives {shown(items)}, and forEach needs a list."
    if len(items) > MAX_ITEMS or len(canonical(items)) > MAX_ITEM_BYTES:
        limits = f"{MAX_ITEMS} items and {MAX_ITEM_BYTES // 1024} KiB"
        return f"this list is beyond the limit of {limits}. Go through names or indexes instead."
    return ""


def with_items(step: StepStatus, items: list[Item]) -> StepStatus:
    return step.replace(
        items=tuple(ItemProgress(value=value, previous=label) for value, label in items)
    )


def turns_left(step: StepStatus) -> list[Turn]:
    if step.items is None:
        return [None]
    return [index for index, item in enumerate(step.items) if not item.done]


def item_of(step: StepStatus, turn: Turn) -> Any:
    return None if turn is None else _item(step, turn).value


def previous_of(step: StepStatus, turn: Turn) -> str:
    """The label of the unfinished spec that the turn runs for, or that gave its item."""
    return step.previous if turn is None else _item(step, turn).previous


def with_previous(step: StepStatus, turn: Turn, label: str) -> StepStatus:
    return step.replace(previous=label) if turn is None else _with_item(step, turn, previous=label)


def tasks_of(step: StepStatus, turn: Turn) -> tuple[TaskProgress, ...]:
    """Empty until the turn has begun."""
    return step.tasks if turn is None else _item(step, turn).tasks


def with_tasks(step: StepStatus, turn: Turn, tasks: tuple[TaskProgress, ...]) -> StepStatus:
    return step.replace(tasks=tasks) if turn is None else _with_item(step, turn, tasks=tasks)


def with_turn_done(step: StepStatus, turn: Turn) -> StepStatus:
    return step if turn is None else _with_item(step, turn, tasks=(), done=True)


def label_of(step: StepStatus, turn: int) -> str:
    return f"Item {turn + 1} of {len(step.items or ())} ({shown(item_of(step, turn))})"


def under_way(step: StepStatus, declared: Step, now: datetime) -> StepStatus:
    """The timeout counts from here, so not while it waits for approval or for its next try."""
    return step.replace(
        status=State.IN_PROGRESS if step.status is State.PENDING else step.status,
        awaits_approval=False,
        retry_at="",
        deadline=step.deadline or times.deadline_after(declared.timeout, now),
    )


def timed_out(what: str, timeout: str, outcome: Outcome) -> Failed:
    where = f" It was at: {outcome.message}" if outcome.message else ""
    return Failed(TIMED_OUT, f"{what} did not finish within {timeout}.{where}")


def may_try_again(step: StepStatus, declared: Step, failure: Failed) -> bool:
    return step.retried < declared.retries and not failure.final


def before_next_try(
    step: StepStatus, declared: Step, failure: Failed, now: datetime
) -> tuple[StepStatus, Waiting]:
    pause = timedelta(seconds=min(2 ** min(step.retried, 16), _MAX_PAUSE_SECONDS))
    step = with_only_what_is_done(step)
    step = step.replace(retried=step.retried + 1, retry_at=times.format_deadline(now + pause))
    tries = f"Try {step.retried} of {declared.retries + 1} failed, and another follows"
    return step, Waiting(f"{tries}: {failure.message}")


def _item(step: StepStatus, index: int) -> ItemProgress:
    return (step.items or ())[index]


def _with_item(step: StepStatus, index: int, **changes: Any) -> StepStatus:
    return step.replace(
        items=replaced(step.items or (), index, _item(step, index).replace(**changes))
    )
