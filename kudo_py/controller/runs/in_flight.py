"""Settles the in-flight commands of an ending run, so that no later run repeats or overlaps one."""

from collections.abc import Set

from kudo_py.api.progress import TaskProgress
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Waiting
from kudo_py.engine.base.plan_steps import Position
from kudo_py.engine.runs import leftover_work, progress, records, transitions
from kudo_py.engine.runs.step_progress import commands, steps
from kudo_py.engine.runs.step_progress.commands import Slot
from kudo_py.errors import listing
from kudo_py.tasks.commands import RunningCommand


def record_successes(ctx: ReconcileContext, run: str) -> bool:
    """Record a run's commands that have succeeded; return whether there were any.

    Call it when their steps may not be run again.
    """
    followed, before = _followed(ctx, run), ctx.state.status
    for slot, command in ctx.memory.commands.by_slot.items():
        if slot in followed and command.has_succeeded and _record_output(ctx, slot, command):
            _record_progress(ctx, slot, TaskProgress(done=True))
    return ctx.state.status is not before


def record_endings(ctx: ReconcileContext, run: str) -> None:
    """Record every command that is known to have ended, so that none is said to be running."""
    record_successes(ctx, run)
    followed = _followed(ctx, run)
    for slot, command in ctx.memory.commands.by_slot.items():
        if slot in followed and not command.is_running and not command.ending.exception():
            _record_progress(ctx, slot, TaskProgress())


def defer_failure(ctx: ReconcileContext, run: str, position: Position, failure: Failed) -> Outcome:
    """Return a step's failure once the commands of parallel steps have ended.

    Until then it returns `Waiting`, since the failure ends the run.
    """
    own = ctx.memory.commands
    own.failures[run, position] = failure
    followed = _followed(ctx, run)
    titles = [
        command.title
        for slot, command in own.by_slot.items()
        if slot in followed and (run, slot.position) not in own.failures and command.is_running
    ]
    if titles or own.is_starting:
        awaited = listing(titles) or "the command beside it"
        return Waiting(f"It will fail when {awaited} ends: {failure.message}")
    record_successes(ctx, run)
    return failure


def await_earlier_runs(ctx: ReconcileContext, runs: Set[str]) -> Outcome:
    """Return `Done` once none of these runs has left a command to wait for."""
    awaited = leftover_work.commands_to_await(ctx.state.status, ctx.clock.now()) & runs
    titles = [
        command.title
        for slot, command in ctx.memory.commands.by_slot.items()
        if slot.run in awaited and command.must_be_awaited
    ]
    if not titles:
        return Done()
    advice = "To give up on it, use `kudo plan cancel` and then `kudo plan retry`."
    return Waiting(f"{listing(titles)}, of an interrupted run, is still running. {advice}")


def _followed(ctx: ReconcileContext, run: str) -> set[Slot]:
    return {slot for slot in commands.awaited_slots(ctx.state.status) if slot.run == run}


def _record_output(ctx: ReconcileContext, slot: Slot, command: RunningCommand) -> bool:
    """Record the command's output. If it cannot, return False: the task will say why."""
    if not command.output:
        return True
    text = command.text
    if text is None or command.redact(text) != text:
        return False
    return ctx.state.record_output(command.output, command.value, slot=slot) is None


def _record_progress(ctx: ReconcileContext, slot: Slot, task: TaskProgress) -> None:
    plan = ctx.state.status.plan_status[records.active(ctx.state.status, slot.run).plan]
    step = progress.step_at(plan, slot.position)
    tasks = progress.replaced(steps.tasks_of(step, slot.iteration), slot.task, task)
    step = steps.with_tasks(step, slot.iteration, tasks)
    ctx.state.update(transitions.with_plan, progress.with_step(plan, slot.position, step))
