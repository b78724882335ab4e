"""Runs the command of an Exec task again and again, until its `until` is true.

The tries are kept in memory. The status says only that the command runs, so after a crash the task
simply starts it again.
"""

from datetime import timedelta

from kudo_py.api.tasks import Task
from kudo_py.engine.base.outcome import Failed, Outcome, Waiting
from kudo_py.engine.runs.step_progress import step_logs, steps
from kudo_py.engine.spec import inline
from kudo_py.errors import KudoError
from kudo_py.render import RenderError
from kudo_py.tasks.commands import Poll, RunningCommand
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.kinds.execute import ending, fields, starting

# Each change of the message is a write, and a command may print something new on every try.
_MESSAGE_INTERVAL = timedelta(seconds=30)
_QUOTED_BYTES = 200


async def advance(task: Task, ctx: TaskContext, command: RunningCommand, poll: Poll) -> Outcome:
    """Judge the try that has ended, and start the next one when it is due."""
    now = ctx.clock.now()
    if command.is_running:
        return Waiting(poll.message or f"{command.title}: the command is running")
    every = await fields.every(task, ctx.step)
    if poll.due_at is None:
        if outcome := await _outcome_of_try(task, ctx, command):
            return outcome
        poll.due_at = now + every
    is_stale = not poll.said_at or abs(now - poll.said_at) >= _MESSAGE_INTERVAL
    if is_stale or ctx.is_too_late():
        poll.message, poll.said_at = _message(task, ctx, command), now
    poll.due_at = min(poll.due_at, now + every)  # The clock may have been put back.
    if poll.due_at > now:
        ctx.clock.requeue_at(poll.due_at)
    elif (unstarted := await starting.start(task, ctx, poll)) and unstarted.message:
        ctx.advance(pod="")
        return unstarted
    return Waiting(poll.message)


async def _outcome_of_try(task: Task, ctx: TaskContext, command: RunningCommand) -> Outcome | None:
    """Return the task's outcome after a try, or None if another try should follow."""
    try:
        status = command.ending.result()
    except KudoError as error:
        goes_on = ending.is_transient(error) and starting.may_wait_for_pod(ctx)
        return None if goes_on else await ending.record(task, ctx, command)
    if ending.complaint(task, ctx, command, status):
        return None
    if (result := command.value) is None:
        limit = command.transcript.kept_bytes // 1024
        ctx.advance(issued=True)
        message = f"{command.title} printed over {limit} KiB, which is too much for `until`."
        return Failed("OutputTooLarge", f"{message} Have it print less.", final=True)
    path = (*inline.task_path(ctx.target.parsed_version.spec, task), "until")
    try:
        is_over = steps.is_true(await ctx.step.evaluate_on(path, result))
    except RenderError as error:  # What it printed may be to blame, so `retries` apply.
        ctx.advance(issued=True)
        problem = f"{command.title} {_last_try(task, ctx, command)}. {command.redact(str(error))}"
        return Failed("TaskRenderingError", problem)
    return await ending.record(task, ctx, command) if is_over else None


def _message(task: Task, ctx: TaskContext, command: RunningCommand) -> str:
    condition = step_logs.tail(" ".join(task.spec.until.split()), _QUOTED_BYTES)
    return f"{command.title} runs until `{condition}`. It last {_last_try(task, ctx, command)}"


def _last_try(task: Task, ctx: TaskContext, command: RunningCommand) -> str:
    if error := command.ending.exception():
        return f"gave no exit status: {error}"
    if problem := ending.complaint(task, ctx, command, command.ending.result()):
        return problem
    output, _ = command.printed(ctx.redactor.redact)
    said = step_logs.tail(" ".join(output.split()), _QUOTED_BYTES)
    return f'printed "{said}"' if said else "printed nothing"
