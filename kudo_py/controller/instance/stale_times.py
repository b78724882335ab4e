"""Corrects the times in a status that no longer hold, before anything is decided by them."""

from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.engine.runs import clock_skew


async def correct(ctx: ReconcileContext) -> None:
    run, parsed_version = ctx.state.active_run, ctx.parsed_version
    if run and run.revision:
        pinned = await ctx.renderings.target_of(run.revision)
        parsed_version = pinned.parsed_version if pinned else None
    elif run and parsed_version and parsed_version.name != run.operator_version:
        parsed_version = None
    ctx.state.update(clock_skew.corrected, parsed_version, ctx.clock.now())
