"""Checks and renders the fields of an Exec task."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from kudo_py import durations
from kudo_py.api.names import OBJECT_NAME
from kudo_py.api.tasks import Task
from kudo_py.engine.base.limits import MAX_COMMAND_BYTES
from kudo_py.engine.parameters.values import TYPES
from kudo_py.engine.spec import outputs
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.errors import suggest
from kudo_py.tasks import object_fields
from kudo_py.tasks.rendering import step_settings
from kudo_py.tasks.rendering.steps import StepRendering

_DEFAULT_EVERY = timedelta(seconds=2)
_MIN_EVERY = timedelta(milliseconds=500)
_TOO_OFTEN = 'is too short. The least is "500ms".'


@dataclass(frozen=True)
class RenderedSpec:
    """The task's fields, rendered."""

    pod: str
    selector: dict[str, str] | None
    container: str
    command: list[str]
    stdin: str
    output: str
    every: timedelta


def check(task: Task, parsed_version: ParsedVersion) -> Iterator[str]:
    spec = task.spec
    if bool(spec.pod) == (spec.selector is not None):
        yield "needs either `pod`, a pod's name, or `selector`, a map of labels."
    elif spec.while_terminating and not spec.pod:
        yield "has `whileTerminating`, and a `selector` finds only ready pods. Name the `pod`."
    if not spec.command:
        yield "has no `command`. List the program and its arguments."
    yield from object_fields.label_key_problems(spec.selector)
    if spec.type and spec.type not in TYPES:
        yield f'has the unknown type "{spec.type}". {suggest(spec.type, TYPES)}'
    elif spec.type and not (spec.output or spec.until):
        yield "has a `type`, and neither `output` nor `until` to read it. Add one, or remove it."
    if spec.every and not spec.until:
        yield "has `every` and no `until`, so its command runs only once. Add one, or remove it."
    elif durations.is_misspelt(spec.every):
        yield f'has the `every` "{spec.every}", which {durations.not_a_duration(spec.every)}'
    elif (durations.parse_duration(spec.every) or _MIN_EVERY) < _MIN_EVERY:
        yield f'has the `every` "{spec.every}", which {_TOO_OFTEN}'


async def render(task: Task, step: StepRendering) -> RenderedSpec:
    spec = await step.render_spec(task)
    labels = {key: value.strip() for key, value in spec.get("selector", {}).items()}
    return RenderedSpec(
        pod=spec.get("pod", "").strip(),
        selector=labels if "selector" in spec else None,
        container=spec.get("container", "").strip(),
        command=spec.get("command", []),
        stdin=spec.get("stdin", ""),
        output=spec.get("output", "").strip(),
        every=await every(task, step),
    )


async def every(task: Task, step: StepRendering) -> timedelta:
    """Return the pause between the runs of a command with `until`."""
    given = await step_settings.task_duration(step, task, "every")
    return durations.parse_duration(given) or _DEFAULT_EVERY


def problem_with(rendered: RenderedSpec) -> str:
    if rendered.selector is None and not OBJECT_NAME.fullmatch(rendered.pod):
        return f'"{rendered.pod}" cannot be the name of a pod.'
    if problem := object_fields.why_not_label_values(rendered.selector):
        return problem
    if rendered.output and not outputs.is_name(rendered.output):
        return f'"{rendered.output}" {outputs.NOT_A_NAME}'
    if any("\0" in argument for argument in rendered.command):
        return "an argument cannot hold a NUL character. Send it through `stdin`."
    if sum(len(argument.encode()) for argument in rendered.command) > MAX_COMMAND_BYTES:
        return f"its command is over {MAX_COMMAND_BYTES // 1024} KiB. Send the text to `stdin`."
    if rendered.every < _MIN_EVERY:
        return f"its `every` {_TOO_OFTEN}"
    return ""
