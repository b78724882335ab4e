"""Tracks the progress inside one step: its iterations, its tries and its deadline.

An *iteration* is one pass through the step's tasks. With `forEach` it is the index of an item, and
otherwise None. A *try* is one execution of the whole step, of which `retries` allows more than one.
"""

from datetime import datetime, timedelta
from typing import Any

from kudo_py.api.plans import Step
from kudo_py.api.progress import ItemProgress, State, StepStatus, TaskProgress
from kudo_py.engine.base import times
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.limits import MAX_ITEM_BYTES, MAX_ITEMS
from kudo_py.engine.base.outcome import Failed, Outcome, Waiting
from kudo_py.engine.parameters.values import parse_boolean, shown
from kudo_py.engine.runs.progress import replaced, with_only_what_is_done
from kudo_py.engine.runs.unfinished import Item

Iteration = int | None

TIMED_OUT = "DeadlineExceeded"
_MAX_PAUSE_SECONDS = 60


def is_true(condition: Any) -> bool:
    """Evaluate a `when` as Jinja would, except for "false": KUDO's parameters are text."""
    spelt = parse_boolean(condition)
    return bool(condition) if spelt is None else spelt


def why_not_items(items: Any) -> str:
    """Return why a value cannot be the items of a `forEach`, or "" if it can."""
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


def iterations_left(step: StepStatus) -> list[Iteration]:
    if step.items is None:
        return [None]
    return [index for index, item in enumerate(step.items) if not item.done]


def item_of(step: StepStatus, iteration: Iteration) -> Any:
    return None if iteration is None else item_at(step, iteration).value


def previous_of(step: StepStatus, iteration: Iteration) -> str:
    """Return the label of the unfinished spec that is the iteration's `previous`, if any."""
    return step.previous if iteration is None else item_at(step, iteration).previous


def with_previous(step: StepStatus, iteration: Iteration, label: str) -> StepStatus:
    return (
        step.replace(previous=label)
        if iteration is None
        else with_item(step, iteration, previous=label)
    )


def tasks_of(step: StepStatus, iteration: Iteration) -> tuple[TaskProgress, ...]:
    """Return the progress of the iteration's tasks. It is empty until the iteration begins."""
    return step.tasks if iteration is None else item_at(step, iteration).tasks


def with_tasks(
    step: StepStatus, iteration: Iteration, tasks: tuple[TaskProgress, ...]
) -> StepStatus:
    return (
        step.replace(tasks=tasks) if iteration is None else with_item(step, iteration, tasks=tasks)
    )


def with_item_done(step: StepStatus, index: int) -> StepStatus:
    return with_item(step, index, tasks=(), done=True, timeout="", deadline="")


def label_of(step: StepStatus, iteration: int) -> str:
    return f"Item {iteration + 1} of {len(step.items or ())} ({shown(item_of(step, iteration))})"


def in_progress(step: StepStatus, timeout: str, now: datetime) -> StepStatus:
    """Mark the step as working, and start its timeout.

    The timeout does not run while the step waits for approval or for its next try.
    """
    return step.replace(
        status=State.IN_PROGRESS if step.status is State.PENDING else step.status,
        awaits_approval=False,
        retry_at="",
        timeout=step.timeout or timeout,
        deadline=step.deadline or times.deadline_after(timeout, now),
    )


def timed_out(what: str, timeout: str, outcome: Outcome) -> Failed:
    """Return the failure of a step or a plan whose deadline has passed."""
    where = f" It was at: {outcome.message}" if outcome.message else ""
    return Failed(TIMED_OUT, f"{what} did not finish within {timeout}.{where}")


def may_try_again(step: StepStatus, declared: Step, failure: Failed) -> bool:
    return step.retried < declared.retries and not failure.final


def before_next_try(
    step: StepStatus, declared: Step, failure: Failed, now: datetime
) -> tuple[StepStatus, Waiting]:
    """Count a failed try, and return the step with the time of the next and the message to show."""
    pause = timedelta(seconds=min(2 ** min(step.retried, 16), _MAX_PAUSE_SECONDS))
    step = with_only_what_is_done(step)
    for index, item in enumerate(step.items or ()):
        if item.failure and not item.failure.final:
            step = with_item(step, index, failure=None)
    step = step.replace(retried=step.retried + 1, retry_at=times.format_deadline(now + pause))
    tries = f"Try {step.retried} of {declared.retries + 1} failed, and another follows"
    return step, Waiting(f"{tries}: {failure.message}")


def item_at(step: StepStatus, index: int) -> ItemProgress:
    return (step.items or ())[index]


def with_item(step: StepStatus, index: int, **changes: Any) -> StepStatus:
    return step.replace(
        items=replaced(step.items or (), index, item_at(step, index).replace(**changes))
    )
