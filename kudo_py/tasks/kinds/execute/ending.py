"""Records how the command of an Exec task has ended: its log, its output and its outcome."""

from kudo_py.api.tasks import Task
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Retry
from kudo_py.engine.parameters.printed_values import EXPECTED
from kudo_py.engine.runs.step_progress import commands, step_logs
from kudo_py.engine.runs.step_progress.commands import CANNOT_RUN
from kudo_py.engine.spec import outputs
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError
from kudo_py.kube.execution import OutcomeUnknownError
from kudo_py.tasks import api_errors
from kudo_py.tasks.commands import RunningCommand
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.kinds.execute.starting import has_need, title_of

FAILED = "CommandFailed"
_UNKNOWN = "OutcomeUnknown"
_NO_SUCH_PROGRAM = "unable to start container process: exec:"
_QUOTED_BYTES = 600
_PAUSE_SECONDS = 1


async def record(task: Task, ctx: TaskContext, command: RunningCommand) -> Outcome:
    """Return the outcome of a command that has ended. An exit is written to the status."""
    try:
        status = command.ending.result()
    except KudoError as error:
        return _handle_missing_status(task, ctx, command, error)
    outcome = _record_exit(task, ctx, command, status)
    await ctx.store.flush()
    return outcome


def complaint(task: Task, ctx: TaskContext, command: RunningCommand, status: int | None) -> str:
    """Describe an exit that counts as a failure, or return "" for any other."""
    output, errors = command.printed(ctx.redactor.redact)
    if status and not (task.spec.tolerate and errors.strip().endswith(task.spec.tolerate)):
        said = step_logs.tail(errors.strip() or output.strip(), _QUOTED_BYTES)
        return f"exited with status {status}{said and ': '}{said}"
    if command.is_mistyped:
        said = step_logs.tail(output.strip(), _QUOTED_BYTES)
        what = f'"{said}"' if said else "nothing"
        return f"printed {what}, and its `type` asks for {EXPECTED[command.type]}"
    return ""


def is_transient(error: KudoError) -> bool:
    """Return whether a command that gave no exit status may give one when it is started again."""
    is_forbidden = isinstance(error, ApiError) and error.forbidden
    return not (is_forbidden or _NO_SUCH_PROGRAM in str(error))


def _record_exit(
    task: Task, ctx: TaskContext, command: RunningCommand, status: int | None
) -> Outcome:
    if not ctx.progress.issued:
        _log(ctx, command)
    if problem := complaint(task, ctx, command, status):
        ctx.advance(issued=True)
        return Failed(FAILED, f"{command.title} {problem}")
    if command.output:
        failure = (
            ctx.state.record_output(command.output, value, slot=ctx.slot)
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
        if not commands.is_repeatable(task):
            return unknown_outcome(task, ctx.progress.pod, f"{str(error).rstrip('.')}.")
    elif _NO_SUCH_PROGRAM in str(error):
        ctx.advance(issued=True)
        cause = str(error).partition(_NO_SUCH_PROGRAM)[2].removesuffix(": unknown")
        return Failed(CANNOT_RUN, f"{command.title} cannot start:{cause}. Check its `command`.")
    ctx.advance(pod="")
    retry = Retry(f"{command.title}: {error}", _PAUSE_SECONDS)
    if isinstance(error, ApiError) and error.forbidden:
        retry = api_errors.retry_for(error, command.title)
    reason = _UNKNOWN if isinstance(error, OutcomeUnknownError) else CANNOT_RUN
    return Failed(reason, retry.message) if has_need(ctx) else retry


def _log(ctx: TaskContext, command: RunningCommand) -> None:
    text = command.log(ctx.redactor.redact)
    ctx.state.update(step_logs.with_entry, ctx.run.plan, ctx.slot.position, text)


def unknown_outcome(task: Task, pod: str, cause: str) -> Failed:
    return Failed(
        _UNKNOWN,
        f"{title_of(task, pod)} has an unknown outcome. {cause} The command may have done its work "
        "or may still be running, and it is not `idempotent`, so it is not run again. "
        "Check in the pod; `kudo plan retry` runs it again.",
        final=True,
    )
