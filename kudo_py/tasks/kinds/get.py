"""Get: reads an object, or a list of objects, into an output."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.api.tasks import Task
from kudo_py.engine.base.limits import MAX_ITEMS
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Retry
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.runs.step_progress import commands
from kudo_py.engine.spec import inline, outputs
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType, may_hold_jinja
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.kinds import POD, SECRET
from kudo_py.tasks import object_fields
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.effects import Action, Effect
from kudo_py.tasks.protocol import Previewer, TaskKind, applies_nothing
from kudo_py.tasks.rendering.steps import StepRendering

_NOT_FOUND = "NotFound"
_HIDDEN_IN_A_SECRET = re.compile(r"\b(data|stringData|annotations)\b")
_COUNTS = re.compile(r"size\(.*\)|.*\.size\(\)", re.DOTALL)
_LISTS = re.compile(r"self\.(map|filter)\(.*\)", re.DOTALL)


class _Query(NamedTuple):
    """The task's fields, rendered."""

    name: str
    selector: dict[str, str] | None
    output: str


def check(task: Task, parsed_version: ParsedVersion) -> Iterator[str]:
    spec = task.spec
    if not (spec.api_version and spec.kind):
        yield "needs the `apiVersion` and `kind` of what it reads."
    elif problem := object_fields.why_not_api_version(spec.api_version):
        yield problem
    if bool(spec.name) == (spec.selector is not None):
        yield "needs either `name`, an object's name, or `selector`, a map of labels."
    yield from object_fields.label_key_problems(spec.selector)
    if not (spec.value and isinstance(spec.value, str)):
        yield "has no `value`. Write a CEL expression, such as `self.spec.clusterIP`."
    if not spec.output:
        yield "has no `output`. Name the output that gets the value."
    is_secret = (spec.api_version, spec.kind) == (SECRET.api_version, SECRET.name)
    if is_secret and (hidden := _HIDDEN_IN_A_SECRET.search(str(spec.value))):
        yield (
            f"reads a Secret's `{hidden[0]}`, which it is not given, since outputs are public. "
            "Mount the Secret in the pod, or read it into a parameter with `parametersFrom`."
        )


async def check_rendered(task: Task, step: StepRendering) -> str:
    return _problem_with(await _render(task, step))


async def run(task: Task, ctx: TaskContext) -> Outcome:
    query = await _render(task, ctx.step)
    if problem := _problem_with(query):
        return Failed("TaskRenderingError", f'Task "{task.name}": {problem}', final=True)
    ref = ObjectRef(api_version=task.spec.api_version, kind=task.spec.kind, name=query.name)
    if (kind := await ctx.cluster.kind_of(ref)) is None:
        return Retry(f'Task "{task.name}": {object_fields.not_served(ref)}')
    found = await _read(kind, query, ctx)
    if isinstance(found, list) and len(found) > MAX_ITEMS:
        problem = f"more than {MAX_ITEMS} objects match. Give it a narrower `selector`."
        return Failed("TooManyObjects", f'Task "{task.name}": {problem}', final=True)

    has_default = task.spec.default is not None
    value, missing = None, f"{ref} does not exist" if found is None else ""
    if found or (found == [] and not has_default):
        path = (*inline.task_path(ctx.target.parsed_version.spec, task), "value")
        value, missing = await ctx.step.evaluate_value(path, found)
    if value is None and has_default:
        value = await ctx.step.field_value(task, "default")
    elif missing:
        advice = "Give the task a `default`, or put a `Wait` before it."
        return Failed(_NOT_FOUND, f'Task "{task.name}" has nothing to read: {missing}. {advice}')
    return ctx.state.record_output(query.output, value, slot=ctx.slot) or Done()


async def preview(task: Task, ctx: TaskContext, previewer: Previewer) -> list[Effect]:
    """Read what is there now, so that the later steps are previewed with it."""
    try:
        outcome = await run(task, ctx)
    except ApiError as error:
        outcome = Retry(f'Task "{task.name}": {error}')
    if not isinstance(outcome, Done):  # An earlier step may yet bring about what is missing.
        is_certain = isinstance(outcome, Failed) and outcome.final
        return [Effect(Action.FAIL if is_certain else Action.UNKNOWN, outcome.message)]
    name = (await _render(task, ctx.step)).output
    value = shown(ctx.state.outputs.get(name))
    return [Effect(Action.NOTE, f'output "{name}" would be {value}, as things are now')]


def sample_output(task: Task) -> Any:
    """Return a value of the likely type, to render the later steps without a cluster."""
    default, value = task.spec.default, str(task.spec.value).strip()
    if default is not None and not may_hold_jinja(default):
        return default
    return 1 if _COUNTS.fullmatch(value) else [] if _LISTS.fullmatch(value) else None


async def _render(task: Task, step: StepRendering) -> _Query:
    spec = await step.render_spec(task)
    labels = {key: value.strip() for key, value in spec.get("selector", {}).items()}
    return _Query(
        name=spec.get("name", "").strip(),
        selector=labels if "selector" in spec else None,
        output=spec.get("output", "").strip(),
    )


def _problem_with(query: _Query) -> str:
    if query.selector is None and not object_fields.NAME.fullmatch(query.name):
        return f"{shown(query.name)} cannot be the name of an object."
    if not outputs.is_name(query.output):
        return f"{shown(query.output)} {outputs.NOT_A_NAME}"
    return object_fields.why_not_label_values(query.selector)


async def _read(kind: Kind, query: _Query, ctx: TaskContext) -> Json | list[Json] | None:
    """Return what `self` is: the object, or the selected ones in the order of their names."""
    if query.selector is None:
        body = await ctx.cluster.read(kind, query.name)
        return body and _public_part(kind, body)
    if kind == POD:
        selector = commands.selector_of(query.selector, ctx.state.metadata.name)
    else:
        selector = ",".join(f"{key}={value}" for key, value in query.selector.items())
    found = await ctx.cluster.select(kind, selector, limit=MAX_ITEMS + 1)
    found.sort(key=lambda each: each["metadata"]["name"])
    return [_public_part(kind, each) for each in found]


def _public_part(kind: Kind, body: Json) -> Json:
    """Leave out a Secret's data, and its annotations, where tools keep a copy of the data."""
    hidden = ("managedFields", "annotations") if kind == SECRET else ("managedFields",)
    metadata = {key: value for key, value in body["metadata"].items() if key not in hidden}
    fields = ("apiVersion", "kind", "type", "immutable") if kind == SECRET else body
    return {key: body[key] for key in fields if key in body} | {"metadata": metadata}


KIND = TaskKind(
    name="Get",
    fields={
        "apiVersion": FieldType.PLAIN,
        "kind": FieldType.PLAIN,
        "name": FieldType.JINJA,
        "selector": FieldType.JINJA,
        "value": FieldType.CEL,
        "default": FieldType.JINJA,
        "output": FieldType.JINJA,
    },
    example={
        "apiVersion": "v1",
        "kind": "Service",
        "name": "{{ name }}",
        "value": "self.spec.clusterIP",
        "output": "address",
    },
    outputs=lambda task: [task.spec.output],
    sample_output=sample_output,
    has_output_by_item=True,
    check=check,
    check_rendered=check_rendered,
    applies=applies_nothing,
    has_effects=False,
    run=run,
    preview=preview,
)
