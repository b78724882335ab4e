"""Collects the outputs of a step with `need` into maps by item.

An item's values wait in its progress until it succeeds, so a map holds only successes.
"""

from collections.abc import Iterable
from typing import Any

from kudo_py.api.base import Json
from kudo_py.api.progress import ItemProgress, StepStatus
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.outcome import Failed
from kudo_py.engine.runs import progress, transitions
from kudo_py.engine.runs.step_progress import quorum, steps
from kudo_py.engine.runs.step_progress.commands import Slot
from kudo_py.engine.runs.step_progress.steps import Iteration
from kudo_py.engine.spec import outputs


def with_output(
    status: InstanceStatus, slot: Slot, name: str, value: Any
) -> InstanceStatus | Failed:
    """Record a task's output: for its item if its step has `need`, and otherwise as it is."""
    plan = next((each for each in status.plan_status.values() if each.uid == slot.run), None)
    step = progress.step_at(plan, slot.position) if plan else None
    if not (plan and step and step.need) or slot.iteration is None:
        return outputs.with_output(status, name, value)
    values = steps.item_at(step, slot.iteration).outputs | {name: value}
    step = steps.with_item(step, slot.iteration, outputs=values)
    if isinstance(trial := outputs.with_output(status, name, _map(step.items or (), name)), Failed):
        return trial
    return transitions.with_plan(status, progress.with_step(plan, slot.position, step))


def published(
    status: InstanceStatus, step: StepStatus, names: Iterable[str]
) -> InstanceStatus | Failed:
    """Replace each of these outputs with the map of the step's successes."""
    for name in names:
        result = outputs.with_output(status, name, _map(quorum.successes(step), name))
        if isinstance(result, Failed):
            return result
        status = result
    return status


def seen_by(step: StepStatus, iteration: Iteration) -> Json:
    """Return the outputs that an item has set, as its later tasks see them: with its own entry."""
    if iteration is None:
        return {}
    own = steps.item_at(step, iteration)
    return {name: _map([*quorum.successes(step), own], name) for name in own.outputs}


def _map(items: Iterable[ItemProgress], name: str) -> Json:
    """Return the items' values by key, sorted as the API server returns them."""
    pairs = {
        outputs.item_key(each.value): each.outputs[name] for each in items if name in each.outputs
    }
    return dict(sorted(pairs.items()))
