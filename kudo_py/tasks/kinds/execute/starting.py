"""Finds the container of an Exec task, records the intent, and starts the command."""

from functools import partial

from kudo_py.api.progress import StepStatus
from kudo_py.api.tasks import Task
from kudo_py.engine.base.outcome import Failed, Outcome, Waiting
from kudo_py.engine.runs import progress
from kudo_py.engine.runs.step_progress import commands, items
from kudo_py.engine.runs.step_progress.commands import CANNOT_RUN, ExecTarget
from kudo_py.errors import KudoError
from kudo_py.kube.execution import Command
from kudo_py.kube.kinds import POD
from kudo_py.kube.watch import Labels
from kudo_py.tasks.commands import Poll, RunningCommand
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.kinds.execute import fields
from kudo_py.tasks.kinds.execute.fields import RenderedSpec

_HELD_BACK = Waiting("")


async def start(task: Task, ctx: TaskContext, poll: Poll | None = None) -> Outcome | None:
    """Start the command, or return why not. `poll` comes from an earlier try for `until`."""
    if _has_no_turn(ctx):
        return _HELD_BACK
    rendered = await fields.render(task, ctx.step)
    if problem := fields.problem_with(rendered):
        return Failed(CANNOT_RUN, f'Task "{task.name}": {problem}', final=True)
    if not isinstance(venue := await _find_container(task, rendered, ctx), ExecTarget):
        return venue if may_wait_for_pod(ctx) else Failed(CANNOT_RUN, venue.message)
    if _has_no_turn(ctx) or ctx.is_too_late():  # Others have gone on meanwhile.
        return _HELD_BACK
    own = ctx.memory.commands
    if ctx.progress.pod != venue.pod:
        with own.starting():
            await _record_intent(ctx, venue.pod)
    running = RunningCommand(
        title_of(task, venue.pod),
        rendered.output,
        ctx.redactor.redact,
        commands.is_repeatable(task),
        Poll(poll.message, poll.said_at) if poll else Poll() if task.spec.until else None,
        task.spec.type,
    )
    command = Command(venue.container, rendered.command, rendered.stdin.encode())
    work = ctx.cluster.run(venue.pod, command, running.transcript)
    # A node that is cut off would keep the other items of a quorum waiting.
    await own.start(ctx.slot, running, work, wait=not (poll or has_need(ctx)))
    return None


def has_need(ctx: TaskContext) -> bool:
    """Return whether the task's step has `need`, so that its item may fail by itself."""
    return bool(_step(ctx).need)


def may_wait_for_pod(ctx: TaskContext) -> bool:
    """Return whether to wait for a pod that is out of reach. `need` does so only for a time."""
    return not has_need(ctx) or bool(items.deadline_of(_step(ctx), ctx.slot.iteration))


def title_of(task: Task, pod: str) -> str:
    return f'Task "{task.name}" in Pod {pod}'


def _step(ctx: TaskContext) -> StepStatus:
    return progress.step_at(ctx.state.status.plan_status[ctx.run.plan], ctx.slot.position)


def _has_no_turn(ctx: TaskContext) -> bool:
    is_full = ctx.memory.commands.is_full(ctx.run.uid)
    return is_full or commands.must_start_no_more(_step(ctx), ctx.slot.iteration)


async def _find_container(
    task: Task, rendered: RenderedSpec, ctx: TaskContext
) -> ExecTarget | Waiting | Failed:
    if rendered.selector is None:
        in_pod = partial(
            commands.target_in_pod,
            name=rendered.pod,
            container=rendered.container,
            while_terminating=task.spec.while_terminating,
        )
        what = "Exec", rendered.container, task.spec.while_terminating
        return await ctx.cluster.wait_for(POD, rendered.pod, what, in_pod)
    selector = commands.selector_of(rendered.selector, ctx.state.metadata.name)
    return await ctx.cluster.wait_for(
        POD,
        Labels(selector),
        ("Exec", rendered.container),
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
