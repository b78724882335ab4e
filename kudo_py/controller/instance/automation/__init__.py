"""Judges an Instance's checks and triggers, by its last completed revision, whatever else goes on.

`expressions` evaluates their Jinja, `checks` records verdicts, and `triggers` makes PlanRuns.
"""

from dataclasses import replace

from kudo_py.api.status import READY
from kudo_py.api.well_known import RECOVERY_TRIGGER
from kudo_py.controller.cache.automation import AutomationMemory
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.instance import probing
from kudo_py.controller.instance.automation import checks, triggers
from kudo_py.controller.instance.automation.expressions import Expressions
from kudo_py.engine.automation.checks import for_completed_revision, is_watched, without_passes
from kudo_py.engine.automation.observations import Observations
from kudo_py.engine.automation.verdicts import Stopwatch
from kudo_py.engine.base import times
from kudo_py.engine.scheduling.proposals import Confirmed
from kudo_py.engine.scheduling.triggered_runs import disturbances
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.status.conditions import NOT_READY


async def judge(ctx: ReconcileContext) -> None:
    """Run the probes, judge the checks, and fire the triggers that are due."""
    completed = ctx.state.status.completed
    installed = await ctx.renderings.target_of(completed) if completed else None
    ctx.findings.confirmed = Confirmed(after=disturbances(ctx.state.status))
    if installed:
        ctx.state.update(for_completed_revision, installed.parsed_version.spec)
    if not (installed and is_watched(installed.parsed_version.spec)) or ctx.values.is_locked_out:
        ctx.manager.memory[ctx.key].automation = None
        if ctx.values.is_locked_out:
            ctx.state.update(without_passes)
        await probing.sync(ctx, installed)
        await triggers.withdraw_strays(ctx, ())
        return
    memory = _memory(ctx, installed)
    observations = await _observe(ctx, installed, memory)
    expressions = Expressions(ctx, installed, memory)
    verdicts = await checks.judge(ctx, expressions, memory, observations)
    await triggers.judge(ctx, expressions, memory, replace(observations, checks=verdicts))


async def judge_after_runs(ctx: ReconcileContext, outputs_before: object) -> None:
    """Judge again if the plans of this reconcile have ended a run or changed an output."""
    status, before = ctx.state.status, ctx.findings.confirmed
    if disturbances(status) <= before.after and status.outputs == outputs_before:
        return
    await judge(ctx)
    if ctx.findings.confirmed.uids:  # The next reconcile starts them.
        ctx.manager.queue.add(ctx.key)


def _memory(ctx: ReconcileContext, installed: DesiredState) -> AutomationMemory:
    remembered = ctx.manager.memory[ctx.key]
    revision = ctx.state.metadata.uid, installed.revision.number
    if remembered.automation and remembered.automation.revision == revision:
        return remembered.automation
    memory = AutomationMemory(revision)
    # Recovery's wait is long, and the status says since when an object has been unhealthy.
    ready = ctx.state.as_read.status.condition(READY)
    if remembered.automation is None and ready and ready.reason == NOT_READY:
        memory.holding[RECOVERY_TRIGGER] = Stopwatch(times.parse_time(ready.last_transition_time))
    remembered.automation = memory
    return memory


async def _observe(
    ctx: ReconcileContext, installed: DesiredState, memory: AutomationMemory
) -> Observations:
    ended = disturbances(ctx.state.status)
    if not ended <= memory.disturbances:
        probing.ask_again(ctx)
    memory.disturbances = ended
    results = await probing.sync(ctx, installed)
    entries = ctx.state.inventory.values()
    memory.unhealthy = await ctx.observer.unhealthy_names(
        [each for each in entries if each.uid and not (each.optional or each.deleted)],
        installed.parsed_version,
        memory.unhealthy,
    )
    return Observations(results, ctx.state.outputs, memory.unhealthy, now=ctx.clock.now())
