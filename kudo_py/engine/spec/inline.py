"""Jinja and CEL in an OperatorVersion's own fields, whatever the language of its files."""

from collections.abc import Callable, Container, Iterator
from typing import Any, NamedTuple

from kudo_py.api.operator_version import OperatorVersionSpec, TaskSpec
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.errors import dotted

Path = tuple[str | int, ...]


class Inline(NamedTuple):
    path: Path
    """Leads from the spec to the field."""
    source: str

    @property
    def name(self) -> str:
        return name_of(self.path)


def name_of(path: Path) -> str:
    """What it goes by among the templates, and so in errors."""
    return f"({dotted(path)})"


def step_path(plan: str, phase: int, step: int) -> Path:
    return "plans", plan, "phases", phase, "steps", step


def patch_target_path(index: int) -> Path:
    return "patches", index, "target", "name"


def conditions_of(
    spec: OperatorVersionSpec, tasks: Container[str] | None = None
) -> Iterator[Inline]:
    """The health rules, and the fields of these Wait tasks or of all."""
    for index, rule in enumerate(spec.health):
        for field, source in (("healthy", rule.healthy), ("failed", rule.failed)):
            if source:
                yield Inline(("health", index, field), source)
    for index, task in enumerate(spec.tasks):
        for field, source in (("name", task.spec.name), ("condition", task.spec.condition)):
            if source and task.kind == "Wait" and (tasks is None or task.name in tasks):
                yield Inline(("tasks", index, "spec", field), source)


def texts_in(written: Any, path: Path = ()) -> Iterator[Inline]:
    """Each string in a value, however deep, that is not empty."""
    if isinstance(written, dict | list | tuple):
        for key, each in written.items() if isinstance(written, dict) else enumerate(written):
            yield from texts_in(each, (*path, key))
    elif isinstance(written, str) and written:
        yield Inline(path, written)


def with_texts(written: Any, change: Callable[[Path, str], Any], path: Path = ()) -> Any:
    """The value, with each of its `texts_in` changed."""
    if isinstance(written, dict):
        return {key: with_texts(each, change, (*path, key)) for key, each in written.items()}
    if isinstance(written, list):
        return [with_texts(each, change, (*path, at)) for at, each in enumerate(written)]
    return change(path, written) if isinstance(written, str) and written else written


def exec_fields(spec: TaskSpec, path: Path = ()) -> Iterator[Inline]:
    for field in ("pod", "selector", "container", "command", "stdin", "output"):
        yield from texts_in(getattr(spec, field), (*path, field))


def of(spec: OperatorVersionSpec) -> Iterator[Inline]:
    for index, task in enumerate(spec.tasks):
        if task.kind == "Exec":
            yield from exec_fields(task.spec, ("tasks", index, "spec"))
        for at, entry in enumerate(task.spec.outputs):
            yield from texts_in(entry.value, ("tasks", index, "spec", "outputs", at, "value"))
    for index, output in enumerate(spec.outputs):
        yield from texts_in({"value": output.value, "default": output.default}, ("outputs", index))
    yield from conditions_of(spec)
    for index, patch in enumerate(spec.patches):
        yield from texts_in(patch.target.name, patch_target_path(index))
    for name, plan in (spec.plans or {}).items():
        for position, _, step in steps_of(plan):
            path = step_path(name, *position)
            for field, written in (("when", step.when), ("forEach", step.for_each)):
                if isinstance(written, str):
                    yield Inline((*path, field), _in_braces(written.strip()))


def _in_braces(expression: str) -> str:
    return expression if expression.startswith(("{{", "{%")) else f"{{{{ {expression} }}}}"
