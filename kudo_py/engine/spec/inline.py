"""Finds the Jinja and CEL in an OperatorVersion's own fields, whatever its template engine."""

from collections.abc import Callable, Container, Iterator
from itertools import starmap
from typing import Any, NamedTuple

from kudo_py import durations
from kudo_py.api.operator_version import OperatorVersionSpec
from kudo_py.api.plans import Step
from kudo_py.api.tasks import Task
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.spec.declarations import parameter_rules, probes
from kudo_py.engine.spec.task_declaration import (
    FieldType,
    Path,
    TaskDeclarations,
    declaration_of,
    texts_in,
)
from kudo_py.errors import dotted


class Inline(NamedTuple):
    """One text of the spec that is evaluated."""

    path: Path
    """The path from the OperatorVersion's spec to the text."""
    source: str
    is_cel: bool = False
    """Whether it is CEL. Otherwise it is Jinja."""
    has_result: bool = False
    """Whether it is evaluated on a task's `result`, and so not with the task's other fields."""

    @property
    def name(self) -> str:
        return name_of(self.path)

    @property
    def argument(self) -> str | None:
        """The key of a step's `with` under which the text stands, if it does."""
        is_in_with = self.path[0] == "plans" and self.path[6:7] == ("with",)
        return str(self.path[7]) if is_in_with else None


def name_of(path: Path) -> str:
    """Return a field's name among the templates, which errors also show."""
    return f"({dotted(path)})"


def step_path(plan: str, phase: int, step: int) -> Path:
    return "plans", plan, "phases", phase, "steps", step


def patch_target_path(index: int) -> Path:
    return "patches", index, "target", "name"


def task_path(spec: OperatorVersionSpec, task: Task) -> Path:
    """Return the path to a task's `spec`."""
    return "tasks", spec.tasks.index(task), "spec"


def task_fields(task: Task, path: Path, kinds: TaskDeclarations) -> Iterator[Inline]:
    """Yield the Jinja and the CEL of a task, whose `spec` is at `path`."""
    kind = declaration_of(task, kinds)
    for field_type in (FieldType.JINJA, FieldType.CEL):
        for inside, source in kind.texts(task, field_type):
            yield Inline((*path, *inside), source, is_cel=field_type is FieldType.CEL)
    for inside, source in kind.texts(task, FieldType.EXPRESSION):
        yield Inline((*path, *inside), _in_braces(source.strip()), has_result=True)


def condition_fields(
    spec: OperatorVersionSpec, kinds: TaskDeclarations, tasks: Container[str]
) -> Iterator[Inline]:
    """Yield the health rules, and the fields of those named tasks whose kinds evaluate CEL."""
    yield from _health_rules(spec)
    for index, task in enumerate(spec.tasks):
        if task.name in tasks and declaration_of(task, kinds).has_field(FieldType.CEL):
            yield from task_fields(task, ("tasks", index, "spec"), kinds)


def with_texts(written: Any, change: Callable[[Path, str], Any], path: Path = ()) -> Any:
    """Return the value with each string that is not empty changed."""
    if isinstance(written, dict):
        return {key: with_texts(each, change, (*path, key)) for key, each in written.items()}
    if isinstance(written, list):
        return [with_texts(each, change, (*path, at)) for at, each in enumerate(written)]
    return change(path, written) if isinstance(written, str) and written else written


def all_fields(spec: OperatorVersionSpec, kinds: TaskDeclarations) -> Iterator[Inline]:
    """Yield every text of the spec that is evaluated, other than its template files."""
    for index, task in enumerate(spec.tasks):
        yield from task_fields(task, ("tasks", index, "spec"), kinds)
    for index, output in enumerate(spec.outputs):
        values = {"value": output.value, "default": output.default}
        yield from starmap(Inline, texts_in(values, ("outputs", index)))
    yield from _health_rules(spec)
    for index in range(len(spec.probes)):
        yield from starmap(Inline, probes.jinja_fields(spec, index))
    for index, rule in enumerate(spec.validations):
        if isinstance(rule.ok, str) and rule.ok.strip():
            yield Inline(parameter_rules.ok_path(index), _in_braces(rule.ok.strip()))
        yield from starmap(Inline, texts_in(rule.message, parameter_rules.message_path(index)))
    yield from automation_fields(spec)
    for index, patch in enumerate(spec.patches):
        yield from starmap(Inline, texts_in(patch.target.name, patch_target_path(index)))
    for name, plan in (spec.plans or {}).items():
        if durations.has_jinja(plan.timeout):
            yield Inline(("plans", name, "timeout"), plan.timeout)
        for position, _, step in steps_of(plan):
            yield from _step_fields(step, step_path(name, *position))


def _step_fields(step: Step, path: Path) -> Iterator[Inline]:
    for field, written in (("when", step.when), ("forEach", step.for_each), ("need", step.need)):
        if isinstance(written, str):
            yield Inline((*path, field), _in_braces(written.strip()))
    for field, written in (("timeout", step.timeout), ("itemTimeout", step.item_timeout)):
        if durations.has_jinja(written):
            yield Inline((*path, field), written)
    yield from starmap(Inline, texts_in(step.warning, (*path, "warning")))
    yield from starmap(Inline, texts_in(step.args, (*path, "with")))


def automation_fields(spec: OperatorVersionSpec) -> Iterator[Inline]:
    """Yield the Jinja of the checks and the triggers."""
    for index, check in enumerate(spec.checks):
        if isinstance(check.ok, str):
            yield Inline(("checks", index, "ok"), _in_braces(check.ok.strip()))
        yield from starmap(Inline, texts_in(check.message, ("checks", index, "message")))
    for index, trigger in enumerate(spec.triggers):
        if isinstance(trigger.when, str):
            yield Inline(("triggers", index, "when"), _in_braces(trigger.when.strip()))
        yield from starmap(Inline, texts_in(trigger.inputs, ("triggers", index, "inputs")))


def _health_rules(spec: OperatorVersionSpec) -> Iterator[Inline]:
    for index, rule in enumerate(spec.health):
        for field, source in (("healthy", rule.healthy), ("failed", rule.failed)):
            if source:
                yield Inline(("health", index, field), source, is_cel=True)


def _in_braces(expression: str) -> str:
    return expression if expression.startswith(("{{", "{%")) else f"{{{{ {expression} }}}}"
