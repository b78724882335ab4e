"""Set: stores a value that Jinja computes as an output."""

import re
from collections.abc import Iterator

from kudo_py.api.tasks import Task
from kudo_py.engine.base.outcome import Done, Failed, Outcome
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.spec import outputs
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.effects import Action, Effect
from kudo_py.tasks.protocol import Previewer, TaskKind, applies_nothing

_LACKS_BRACES = re.compile(r"(outputs|params|inputs|args)[.\[](?!.*\{[{%])", re.DOTALL)


def check(task: Task, parsed_version: ParsedVersion) -> Iterator[str]:
    spec = task.spec
    if not spec.output:
        yield "has no `output`. Name the output that gets the value."
    elif not outputs.is_name(spec.output):
        yield f"has the `output` {shown(spec.output)}, which {outputs.NOT_A_NAME}"
    if spec.value is None:
        yield 'has no `value`. Write a template, such as "{{ outputs.epoch + 1 }}".'
    elif _LACKS_BRACES.match(str(spec.value)):
        yield f'would store the text {shown(spec.value)}. Put its `value` in "{{{{ }}}}".'


async def run(task: Task, ctx: TaskContext) -> Outcome:
    if failure := await _record(task, ctx):
        return failure
    # One write holds the value and the task's end, so a crash cannot add to a counter twice.
    ctx.advance(done=True)
    await ctx.store.flush()
    return Done()


async def preview(task: Task, ctx: TaskContext, previewer: Previewer) -> list[Effect]:
    """Set the output in the dry run, so that the later steps are previewed with it."""
    if failure := await _record(task, ctx):
        return [Effect(Action.FAIL, failure.message)]
    value = shown(ctx.state.outputs.get(task.spec.output))
    return [Effect(Action.NOTE, f'output "{task.spec.output}" would be {value}, as things are now')]


async def _record(task: Task, ctx: TaskContext) -> Failed | None:
    value = await ctx.step.field_value(task, "value")
    return ctx.state.record_output(task.spec.output, value, slot=ctx.slot)


KIND = TaskKind(
    name="Set",
    fields={"output": FieldType.PLAIN, "value": FieldType.JINJA},
    example={"output": "primary", "value": "{{ name }}-0"},
    outputs=lambda task: [task.spec.output],
    has_output_by_item=True,
    check=check,
    applies=applies_nothing,
    has_effects=True,
    run=run,
    preview=preview,
)
