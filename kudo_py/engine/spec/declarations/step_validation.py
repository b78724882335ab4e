"""Finds the mistakes in the fields of one step."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from kudo_py import durations
from kudo_py.api.plans import Step
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.spec import outputs
from kudo_py.engine.spec.parsed_version import ParsedVersion


def problems(parsed_version: ParsedVersion, step: Step) -> Iterator[tuple[str, str]]:
    """Yield each field that is wrong, with the problem worded to follow the step's name."""
    for field, written in (("timeout", step.timeout), ("itemTimeout", step.item_timeout)):
        if durations.is_misspelt(written):
            yield field, f'has the {field} "{written}", which {durations.not_a_duration(written)}'
    if step.retries < 0:
        yield "retries", "has `retries` below 0."
    if not isinstance(step.when, str | bool | None):
        yield "when", 'has a `when` that is not an expression. Quote it, as in "params.size > 1".'
    if not isinstance(step.for_each, str | list | None):
        yield "forEach", "has a `forEach` that is neither a list nor an expression. Quote it."
    if step.for_each is None:
        if step.item_timeout:
            yield "itemTimeout", "has an `itemTimeout` and no `forEach`. Use `timeout`."
        if step.need is not None:
            yield "need", "has a `need` and no `forEach` whose items it could count. Add one."
        return
    if problem := _need_problem(step):
        yield "need", problem
    tasks = filter(None, map(parsed_version.tasks.get, step.tasks))
    for kind in sorted(
        {task.kind for task in tasks if parsed_version.kind_of(task).has_fixed_names}
    ):
        yield "forEach", f"has `forEach` and a {kind} task, whose objects have fixed names."


def repeated_item(items: list[Any]) -> str:
    """Return the first item that occurs twice, as a message quotes it, or "" if none does."""
    counts = Counter(map(outputs.item_key, items))
    return next((shown(item) for item in items if counts[outputs.item_key(item)] > 1), "")


def _need_problem(step: Step) -> str:
    if step.need and isinstance(step.for_each, list) and (repeat := repeated_item(step.for_each)):
        return f"has {repeat} twice in its `forEach`, and `need` counts each item once. Remove one."
    if isinstance(step.need, str | None):
        return ""
    if type(step.need) is not int or step.need < 1:
        return "has a `need` that is neither a whole number of at least 1 nor an expression."
    if isinstance(step.for_each, list) and step.need > len(step.for_each):
        return f"needs {step.need} items to succeed, but its `forEach` has {len(step.for_each)}."
    return ""
