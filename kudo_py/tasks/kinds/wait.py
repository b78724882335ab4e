"""Wait: is done when an object meets a condition, or when some time has passed."""

from collections.abc import Iterator
from functools import partial

from kudo_py import durations
from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.api.tasks import Task
from kudo_py.engine.base import times
from kudo_py.engine.base.canonical import digest_of
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Retry, Waiting, with_subject
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.spec import inline
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType, Path
from kudo_py.tasks import object_fields
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.effects import Action, Effect
from kudo_py.tasks.protocol import Previewer, TaskKind, applies_nothing
from kudo_py.tasks.rendering import step_settings
from kudo_py.tasks.rendering.steps import StepRendering


def check(task: Task, parsed_version: ParsedVersion) -> Iterator[str]:
    spec = task.spec
    subject = spec.api_version, spec.kind, spec.name
    if spec.duration:
        if any(subject) or spec.condition or spec.absent:
            yield "has both a `duration` and an object. To limit a wait, give its step a `timeout`."
        if durations.is_misspelt(spec.duration):
            yield f'waits for "{spec.duration}", which {durations.not_a_duration(spec.duration)}'
    elif not all(subject):
        yield "needs a `duration`, or the `apiVersion`, `kind` and `name` of an object."
    elif problem := object_fields.why_not_api_version(spec.api_version):
        yield problem
    elif spec.absent and spec.condition:
        yield "has both `absent` and a `condition`, which no absent object can meet. Remove one."


async def run(task: Task, ctx: TaskContext) -> Outcome:
    return await (_wait_for_time if task.spec.duration else _wait_for_object)(task, ctx)


async def preview(task: Task, ctx: TaskContext, previewer: Previewer) -> list[Effect]:
    awaited = task.spec.duration or f'the {task.spec.kind} of task "{task.name}"'
    if durations.has_jinja(awaited):
        safe = await previewer.masked_fields(task, ctx.step)
        awaited = durations.with_unit(safe["duration"] or "0") if isinstance(safe, dict) else safe
    return [Effect(Action.WAIT, f"for {awaited}")]


async def check_rendered(task: Task, step: StepRendering) -> str:
    await _duration(task, step)  # It raises what is wrong.
    return ""


async def _duration(task: Task, step: StepRendering) -> str:
    return await step_settings.task_duration(step, task, "duration", may_be_zero=True)


async def _wait_for_time(task: Task, ctx: TaskContext) -> Outcome:
    if not ctx.progress.until:
        duration = await _duration(task, ctx.step)
        ctx.advance(duration=duration, until=times.deadline_after(duration, ctx.clock.now()))
    if not ctx.progress.until or times.has_passed(ctx.progress.until, ctx.clock.now()):
        return Done()
    end = times.parse_time(ctx.progress.until)
    ctx.clock.requeue_at(end)
    duration = ctx.progress.duration or task.spec.duration
    return Waiting(f"It waits {duration}, until {times.format_time(end)}")


async def _wait_for_object(task: Task, ctx: TaskContext) -> Outcome:
    step, path = ctx.step, inline.task_path(ctx.target.parsed_version.spec, task)
    (name,) = await step.evaluate([(*path, "name")], as_text=True)
    ref = ObjectRef(api_version=task.spec.api_version, kind=task.spec.kind, name=name.strip())
    if not object_fields.NAME.fullmatch(ref.name):
        problem = f'The `name` of task "{task.name}" is {shown(name)}, which no object can have.'
        return Failed("TaskRenderingError", f"{problem} Check what it is made of.", final=True)
    # An unknown kind is no proof of absence: it may be a misspelling.
    if (kind := await ctx.cluster.kind_of(ref)) is None:
        return Retry(f"{ref}: {object_fields.not_served(ref)}")
    watch_key = ctx.run.uid, step.origin.phase, step.origin.step, path, digest_of(step.variables)
    check_object = partial(_check_object, task, step, (*path, "condition"))
    outcome: Outcome = await ctx.cluster.read_watched(kind, ref.name, watch_key, check_object)
    return outcome if isinstance(outcome, Done) else with_subject(str(ref), outcome)


async def _check_object(task: Task, step: StepRendering, path: Path, body: Json | None) -> Outcome:
    if task.spec.absent:
        return Done() if body is None else Waiting("it still exists")
    if body is None:
        return Waiting("it does not exist yet")
    if not task.spec.condition or (answer := await step.evaluate_condition(path, body)) is True:
        return Done()
    return Waiting(f'the condition of "{task.name}" is not met{f" ({answer})" if answer else ""}')


KIND = TaskKind(
    name="Wait",
    fields={
        "apiVersion": FieldType.PLAIN,
        "kind": FieldType.PLAIN,
        "name": FieldType.JINJA,
        "condition": FieldType.CEL,
        "absent": FieldType.PLAIN,
        "duration": FieldType.JINJA,
    },
    example={
        "apiVersion": "v1",
        "kind": "Secret",
        "name": "{{ name }}-tls",
        "condition": "has(self.data)",
    },
    check=check,
    check_rendered=check_rendered,
    applies=applies_nothing,
    has_effects=False,
    run=run,
    preview=preview,
)
