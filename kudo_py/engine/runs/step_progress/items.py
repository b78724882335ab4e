"""Tracks the deadline and the failure of each item of a step's `forEach`."""

from datetime import datetime

from kudo_py.api.progress import ItemFailure, StepStatus
from kudo_py.engine.base import times
from kudo_py.engine.base.limits import MAX_ITEM_BYTES
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs import progress
from kudo_py.engine.runs.step_progress import steps
from kudo_py.engine.runs.step_progress.steps import Iteration

_MAX_MESSAGE_LENGTH = 400


def deadline_of(step: StepStatus, iteration: Iteration) -> str:
    return "" if iteration is None else steps.item_at(step, iteration).deadline


def with_timeout(step: StepStatus, index: int, timeout: str, now: datetime) -> StepStatus:
    """Start the item's timeout afresh. An empty one removes it."""
    deadline = times.deadline_after(timeout, now)
    return steps.with_item(step, index, deadline=deadline, timeout=timeout)


def failure_of(step: StepStatus, iteration: Iteration) -> Failed | None:
    failure = None if iteration is None else steps.item_at(step, iteration).failure
    return Failed(failure.reason, failure.message, failure.final) if failure else None


def with_failure(step: StepStatus, index: int, failure: Failed) -> StepStatus:
    """Record that the item has failed, and stop waiting for its commands."""
    room = min(MAX_ITEM_BYTES // len(step.items or ()), _MAX_MESSAGE_LENGTH)
    message = failure.message
    if len(message) > room:
        message = f"{message[: room // 2]} ... {message[-room // 2 :]}"
    item = progress.rewound(steps.item_at(step, index)).replace(
        failure=ItemFailure(reason=failure.reason, message=message, final=failure.final)
    )
    return step.replace(items=progress.replaced(step.items or (), index, item))
