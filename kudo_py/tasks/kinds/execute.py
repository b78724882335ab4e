"""Exec: runs a command in a container. It never runs twice unasked, unless it is idempotent.

`progress.pod` is set from just before the command starts, and `issued` once it has failed.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from kudo_py.api.base import Json
from kudo_py.api.names import OBJECT_NAME
from kudo_py.api.tasks import Task
from kudo_py.engine.base.limits import MAX_COMMAND_BYTES
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Retry, Waiting
from kudo_py.engine.runs import commands, progress, step_logs
from kudo_py.engine.runs.commands import CANNOT_RUN, ExecTarget
from kudo_py.engine.spec import outputs
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType
from kudo_py.engine.spec.validation import LABEL_VALUE
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.kube.execution import Command, OutcomeUnknownError
from kudo_py.kube.kinds import POD
from kudo_py.kube.watch import Labels
from kudo_py.tasks import api_errors
from kudo_py.tasks.commands import RunningCommand
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.effects import Action, Effect
from kudo_py.tasks.protocol import Previewer, TaskKind, applies_nothing
from kudo_py.tasks.rendering.steps import StepRendering

_FAILED = "CommandFailed"
_LABEL_KEY = re.compile(r"([-a-z0-9.]{1,253}/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)
_NO_SUCH_PROGRAM = "unable to start container process: exec:"
_QUOTED_BYTES = 600
_PAUSE_SECONDS = 1


@dataclass(frozen=True)
class _RenderedSpec:
    """The task's fields, rendered."""

    pod: str
    selector: dict[str, str] | None
    container: str
    command: list[str]
    stdin: str
    output: str


def check(task: Task, parsed_version: ParsedVersion) -> Iterator[str]:
    spec = task.spec
    if bool(spec.pod) == (spec.selector is not None):
        yield "needs either `pod`, a pod's name, or `selector`, a map of labels."
    if not spec.command:
        yield "has no `command`. List the program and its arguments."
    for key in spec.selector or ():
        if not _LABEL_KEY.fullmatch(key):
            yield f'has "{key}" in its `selector`, which cannot be the key of a label.'


async def _render(task: Task, step: StepRendering) -> _RenderedSpec:
    spec = await step.render_spec(task)
    labels = {key: value.strip() for key, value in spec.get("selector", {}).items()}
    return _RenderedSpec(
        pod=spec.get("pod", "").strip(),
        selector=labels if "selector" in spec else None,
        container=spec.get("container", "").strip(),
        command=spec.get("command", []),
        stdin=spec.get("stdin", ""),
        output=spec.get("output", "").strip(),
    )


async def check_rendered(task: Task, step: StepRendering) -> str:
    return _problem_with(await _render(task, step))


async def preview_fields(task: Task, step: StepRendering) -> Json:
    """Return the command with its arguments in a map, so that each is masked by itself."""
    rendered = await _render(task, step)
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
    return [Effect(Action.RUN, f"{line} (in {safe['where']})", stdin)]


async def run(task: Task, ctx: TaskContext) -> Outcome:
    running, pod = ctx.memory.commands.by_slot, ctx.progress.pod
    if pod and ctx.slot not in running:
        if ctx.progress.issued:
            return Failed(_FAILED, f"{_title(task, pod)} failed. See `kudo plan logs`.")
        if not task.spec.idempotent:
            return _unknown_outcome(task, pod, "The controller stopped while it was under way.")
        ctx.advance(pod="")
    if not ctx.progress.pod and (unstarted := await _start(task, ctx)):
        return unstarted
    if not (command := running[ctx.slot]).ending.done():
        return Waiting(f"{command.title}: the command is running")
    try:
        status = command.ending.result()
    except KudoError as error:
        return _handle_missing_status(task, ctx, command, error)
    outcome = _record_exit(task, ctx, command, status)
    await ctx.store.flush()
    return outcome


async def _start(task: Task, ctx: TaskContext) -> Outcome | None:
    if _must_wait(ctx):
        return Waiting("")
    rendered = await _render(task, ctx.step)
    if problem := _problem_with(rendered):
        return Failed(CANNOT_RUN, f'Task "{task.name}": {problem}', final=True)
    if not isinstance(venue := await _find_container(rendered, ctx), ExecTarget):
        return venue
    if _must_wait(ctx):  # Others have gone on meanwhile.
        return Waiting("")
    own = ctx.memory.commands
    with own.starting():
        await _record_intent(ctx, venue.pod)
    running = RunningCommand(
        _title(task, venue.pod), rendered.output, ctx.redactor.redact, bool(task.spec.idempotent)
    )
    command = Command(venue.container, rendered.command, rendered.stdin.encode())
    await own.start(ctx.slot, running, ctx.cluster.run(venue.pod, command, running.transcript))
    return None


def _must_wait(ctx: TaskContext) -> bool:
    step = progress.step_at(ctx.state.status.plan_status[ctx.run.plan], ctx.slot.position)
    return (
        ctx.memory.commands.is_full(ctx.run.uid)
        or commands.has_failed_command(step)
        or ctx.is_too_late()
    )


def _problem_with(rendered: _RenderedSpec) -> str:
    if rendered.selector is None and not OBJECT_NAME.fullmatch(rendered.pod):
        return f'"{rendered.pod}" cannot be the name of a pod.'
    for key, value in (rendered.selector or {}).items():
        if not LABEL_VALUE.fullmatch(value):  # Or it could add terms to the selector.
            return f'"{value}" cannot be a value of the label {key}.'
    if rendered.output and not outputs.is_name(rendered.output):
        return f'"{rendered.output}" {outputs.NOT_A_NAME}'
    if any("\0" in argument for argument in rendered.command):
        return "an argument cannot hold a NUL character. Send it through `stdin`."
    if sum(len(argument.encode()) for argument in rendered.command) > MAX_COMMAND_BYTES:
        return f"its command is over {MAX_COMMAND_BYTES // 1024} KiB. Send the text to `stdin`."
    return ""


async def _find_container(
    rendered: _RenderedSpec, ctx: TaskContext
) -> ExecTarget | Waiting | Failed:
    if rendered.selector is None:
        in_pod = partial(commands.target_in_pod, name=rendered.pod, container=rendered.container)
        return await ctx.cluster.wait_for(
            POD, rendered.pod, (KIND.name, rendered.container), in_pod
        )
    selector = commands.selector_of(rendered.selector, ctx.state.metadata.name)
    return await ctx.cluster.wait_for(
        POD,
        Labels(selector),
        (KIND.name, rendered.container),
        lambda found: commands.first_ready(
            found["items"] if found else (), selector, rendered.container
        ),
    )


async def _record_intent(ctx: TaskContext, pod: str) -> None:
    await ctx.begin_changes()
    ctx.advance(pod=pod)
    try:
        await ctx.store.flush()
    except KudoError:
        ctx.advance(pod="")
        raise


def _record_exit(
    task: Task, ctx: TaskContext, command: RunningCommand, status: int | None
) -> Outcome:
    output, errors = command.printed(ctx.redactor.redact)
    if not ctx.progress.issued:
        _log(ctx, command)
    if status and not (task.spec.tolerate and errors.strip().endswith(task.spec.tolerate)):
        ctx.advance(issued=True)
        said = step_logs.tail(errors.strip() or output.strip(), _QUOTED_BYTES)
        return Failed(_FAILED, f"{command.title} exited with status {status}{said and ': '}{said}")
    if command.output:
        failure = (
            ctx.state.record_output(command.output, value)
            if (value := command.value) is not None
            else outputs.too_large(command.output)
        )
        if failure:
            ctx.advance(issued=True)
            return Failed(failure.reason, f"{command.title} ran. {failure.message}", final=True)
    ctx.advance(pod="", done=True)
    return Done()


def _handle_missing_status(
    task: Task, ctx: TaskContext, command: RunningCommand, error: KudoError
) -> Outcome:
    """Handle a command that gave no exit status: it did not start, or the connection broke."""
    command.is_logged = True  # There is nothing to log of one that did not start.
    if isinstance(error, OutcomeUnknownError):
        _log(ctx, command)
        if not task.spec.idempotent:
            return _unknown_outcome(task, ctx.progress.pod, f"{str(error).rstrip('.')}.")
    elif _NO_SUCH_PROGRAM in str(error):
        ctx.advance(issued=True)
        cause = str(error).partition(_NO_SUCH_PROGRAM)[2].removesuffix(": unknown")
        return Failed(CANNOT_RUN, f"{command.title} cannot start:{cause}. Check its `command`.")
    ctx.advance(pod="")
    if isinstance(error, ApiError) and error.forbidden:
        return api_errors.retry_for(error, command.title)
    return Retry(f"{command.title}: {error}", _PAUSE_SECONDS)


def _log(ctx: TaskContext, command: RunningCommand) -> None:
    text = command.log(ctx.redactor.redact)
    ctx.state.update(step_logs.with_entry, ctx.run.plan, ctx.slot.position, text)


def _unknown_outcome(task: Task, pod: str, cause: str) -> Failed:
    return Failed(
        "OutcomeUnknown",
        f"{_title(task, pod)} has an unknown outcome. {cause} The command may have done its work "
        "or may still be running, and it is not `idempotent`, so it is not run again. "
        "Check in the pod; `kudo plan retry` runs it again.",
        final=True,
    )


def _title(task: Task, pod: str) -> str:
    return f'Task "{task.name}" in Pod {pod}'


KIND = TaskKind(
    name="Exec",
    fields={
        "pod": FieldType.JINJA,
        "selector": FieldType.JINJA,
        "container": FieldType.JINJA,
        "command": FieldType.JINJA,
        "stdin": FieldType.JINJA,
        "output": FieldType.JINJA,
        "idempotent": FieldType.PLAIN,
        "tolerate": FieldType.PLAIN,
    },
    example={"pod": "{{ name }}-0", "command": ["hostname"], "output": "host"},
    outputs=lambda task: [task.spec.output],
    check=check,
    check_rendered=check_rendered,
    applies=applies_nothing,
    has_effects=True,
    begins_changes_itself=True,
    run=run,
    preview=preview,
    preview_fields=preview_fields,
)
