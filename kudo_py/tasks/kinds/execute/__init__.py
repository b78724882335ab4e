"""Exec: runs a command in a container. It never runs twice unasked, unless it is idempotent.

`progress.pod` is set from just before the command starts, and `issued` once it has failed.
"""

import shlex

from kudo_py.api.base import Json
from kudo_py.api.tasks import Task
from kudo_py.engine.base.outcome import Failed, Outcome, Waiting
from kudo_py.engine.runs.step_progress import commands
from kudo_py.engine.spec.task_declaration import FieldType
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.effects import Action, Effect
from kudo_py.tasks.kinds.execute import ending, fields, polling, starting
from kudo_py.tasks.protocol import Previewer, TaskKind, applies_nothing
from kudo_py.tasks.rendering.steps import StepRendering

_SAMPLES = {"integer": 1, "number": 1, "boolean": True, "array": [], "map": {}}


async def check_rendered(task: Task, step: StepRendering) -> str:
    return fields.problem_with(await fields.render(task, step))


async def preview_fields(task: Task, step: StepRendering) -> Json:
    """Return the command with its arguments in a map, so that each is masked by itself."""
    rendered = await fields.render(task, step)
    labels = ",".join(f"{key}={value}" for key, value in (rendered.selector or {}).items())
    where = f"Pod {rendered.pod}" if rendered.pod else f"a pod with {labels or 'any labels'}"
    words = {str(index): word for index, word in enumerate(rendered.command)}
    return {"where": where, "words": words, "stdin": rendered.stdin}


async def preview(task: Task, ctx: TaskContext, previewer: Previewer) -> list[Effect]:
    safe = await previewer.masked_fields(task, ctx.step)
    if not isinstance(safe, dict):
        return [Effect(Action.RUN, f'the command of task "{task.name}" {safe}')]
    line = shlex.join(safe["words"].values())
    stdin = tuple(f"< {each}" for each in safe["stdin"].splitlines())
    until = task.spec.until and f", until `{task.spec.until}`"
    return [Effect(Action.RUN, f"{line} (in {safe['where']}{until})", stdin)]


async def run(task: Task, ctx: TaskContext) -> Outcome:
    running, pod = ctx.memory.commands.by_slot, ctx.progress.pod
    if pod and ctx.slot not in running:
        if ctx.progress.issued:
            title = starting.title_of(task, pod)
            return Failed(ending.FAILED, f"{title} failed. See `kudo plan logs`.")
        if not commands.is_repeatable(task):
            cause = "The controller stopped while it was under way."
            return ending.unknown_outcome(task, pod, cause)
        ctx.advance(pod="")
    if not ctx.progress.pod and (unstarted := await starting.start(task, ctx)):
        return unstarted
    command = running[ctx.slot]
    if command.poll:
        return await polling.advance(task, ctx, command, command.poll)
    if command.is_running:
        return Waiting(f"{command.title}: the command is running")
    return await ending.record(task, ctx, command)


KIND = TaskKind(
    name="Exec",
    fields={
        "pod": FieldType.JINJA,
        "selector": FieldType.JINJA,
        "container": FieldType.JINJA,
        "command": FieldType.JINJA,
        "stdin": FieldType.JINJA,
        "output": FieldType.JINJA,
        "type": FieldType.PLAIN,
        "idempotent": FieldType.PLAIN,
        "tolerate": FieldType.PLAIN,
        "whileTerminating": FieldType.PLAIN,
        "until": FieldType.EXPRESSION,
        "every": FieldType.JINJA,
    },
    example={"pod": "{{ name }}-0", "command": ["hostname"], "output": "host"},
    outputs=lambda task: [task.spec.output],
    sample_output=lambda task: _SAMPLES.get(task.spec.type),
    has_output_by_item=True,
    check=fields.check,
    check_rendered=check_rendered,
    applies=applies_nothing,
    has_effects=True,
    begins_changes_itself=True,
    run=run,
    preview=preview,
    preview_fields=preview_fields,
)
