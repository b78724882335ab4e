"""Stops or awaits the Jobs and commands that earlier runs have left running."""

from collections.abc import Set

from kudo_py.api.runs import Run
from kudo_py.api.status import InstanceStatus
from kudo_py.controller.context.inventory import PresentObject
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.runs import in_flight
from kudo_py.engine.base.outcome import Done, Outcome, Retry, Waiting, worst
from kudo_py.engine.runs import leftover_work
from kudo_py.kube import ApiError
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier.deleting import delete_object
from kudo_py.tasks.kinds.apply import task_outputs


async def await_leftover_work(ctx: ReconcileContext, run: Run) -> Outcome:
    """Stop or await earlier runs' Jobs and commands. It is done when none is in the run's way."""
    runs, now = ctx.state.status.runs, ctx.clock.now()
    return await _settle(
        ctx, {each.uid for each in runs if leftover_work.waits_for(run, each, now)}
    )


async def stop_leftover_work(ctx: ReconcileContext) -> Outcome:
    """Stop or await the Jobs and commands of all runs that have ended or are being cancelled."""
    return await _settle(ctx, {each.uid for each in ctx.state.status.runs})


async def _settle(ctx: ReconcileContext, awaited: Set[str]) -> Outcome:
    """Stop what must stop, and return how the work of the `awaited` runs stands."""
    outcomes = await _stop_jobs(ctx) + (await _await_jobs(ctx) if _runs_own_jobs(ctx) else [])
    for moment in map(leftover_work.given_up_at, ctx.state.status.runs):
        if moment and moment > ctx.clock.now():
            ctx.clock.requeue_at(moment)
    ctx.findings.retries += (
        each for uid, each in outcomes if isinstance(each, Retry) and uid not in awaited
    )
    own = (each for uid, each in outcomes if uid in awaited)
    return worst([in_flight.await_earlier_runs(ctx, awaited), *own])


async def jobs_to_stop(
    ctx: ReconcileContext, status: InstanceStatus
) -> list[tuple[Run, PresentObject]]:
    """Return the Jobs and one-off Pods that must stop, and have not, each after its run.

    As in KUDO, a KUDO package's Jobs outlive their run, but not one that is cancelled.
    """
    is_strict = _runs_own_jobs(ctx)
    ended = leftover_work.jobs_to_stop(status)
    stopped = {run.number: run for run in ended if is_strict or run.cancelled_at}
    if not stopped:
        return []
    found = await ctx.observer.scan(
        entry
        for entry in ctx.state.inventory.values()
        if entry.one_off and entry.run in stopped and (is_strict or entry.kind == "Job")
    )
    return [
        (stopped[each.entry.run], each)
        for each in found.present
        if each.seen.run == stopped[each.entry.run].uid
        and (each.seen.held_by is not None or not each.seen.finished)
    ]


def _runs_own_jobs(ctx: ReconcileContext) -> bool:
    return ctx.parsed_version is not None and ctx.parsed_version.conventions.runs_own_jobs


async def _await_jobs(ctx: ReconcileContext) -> list[tuple[str, Outcome]]:
    failed = {run.number: run.uid for run in leftover_work.jobs_to_await(ctx.state.status)}
    entries = ctx.state.inventory.values()
    found = await ctx.observer.scan(
        entry for entry in entries if entry.one_off and entry.kind == "Job" and entry.run in failed
    )
    advice = "To stop it, use `kudo plan cancel`."
    outcomes: list[tuple[str, Outcome]] = []
    for entry, _, seen in found.present:
        if not (seen.finished or seen.health.paused) and seen.run == failed[entry.run]:
            message = f"{entry}, of failed run {entry.run}, is still running. {advice}"
            outcomes.append((seen.run, Waiting(message)))
            if seen.awaits_reading:
                cluster, run = ctx.cluster.within(entry.namespace), ctx.state.status.runs[0]
                error = await task_outputs.stop_reader(ctx, cluster, seen.uid, run)
                outcomes.append((seen.run, error or Done()))
    return outcomes


async def _stop_jobs(ctx: ReconcileContext) -> list[tuple[str, Outcome]]:
    outcomes: list[tuple[str, Outcome]] = []
    for run, (entry, kind, seen) in await jobs_to_stop(ctx, ctx.state.status):
        if seen.held_by is None and (entry.keep or seen.ownership.keep):
            continue
        if seen.held_by is None:
            await ctx.store.flush()
            cluster = ctx.cluster.within(entry.namespace)
            try:
                await delete_object(cluster, kind, entry.name, seen, "Foreground")
            except ApiError as error:
                outcomes.append((run.uid, api_errors.retry_for(error, str(entry))))
                continue
        outcomes.append((run.uid, Waiting(f"{entry}, of an earlier run, is being stopped")))
    return outcomes
