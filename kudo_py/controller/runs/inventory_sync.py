"""Keeping the inventory true between runs."""

from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.status import InstanceStatus, Run
from kudo_py.controller.context.inventory import Sighting
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.runs import in_flight
from kudo_py.engine.base.outcome import Done, Outcome, Waiting, worst
from kudo_py.engine.objects.metadata import KEPT_KINDS
from kudo_py.engine.objects.observed import Observed
from kudo_py.engine.objects.ownership import is_ownerless
from kudo_py.engine.runs import leftover_work, origins
from kudo_py.engine.runs.progress import Position
from kudo_py.kube import ApiError, Kind
from kudo_py.tasks import api_errors
from kudo_py.tasks.kinds import apply_outputs


async def tidy(ctx: ReconcileContext) -> None:
    """Honours `kudo.dev/keep` on live objects, and forgets those that went as expected."""
    ctx.state.update(origins.settled)
    found = await ctx.observer.survey(ctx.state.inventory.values())
    for entry, kind, seen in found.present:
        # An earlier release recorded the claims of a KUDO package as not kept.
        is_kept = seen.ownership.keep or (
            entry.kind in KEPT_KINDS and not seen.ownership.disposable
        )
        if is_kept and not entry.keep:
            ctx.state.record_object(entry.replace(keep=True))
        is_owned = seen.ownership.owner_uid and seen.held_by is None
        if is_owned and (seen.ownership.keep or is_ownerless(entry)):
            await _disown(ctx, kind, ctx.state.inventory[entry.key], seen)
    if ctx.state.status.active_run is None:
        for entry in found.missing:
            if (entry.optional or not entry.uid) and not entry.origin:  # Or a rollback needs it.
                ctx.state.forget_object(entry)


async def _disown(ctx: ReconcileContext, kind: Kind, entry: InventoryEntry, seen: Observed) -> None:
    """Remove our owner reference, in such a way that this does not count as drift."""
    await ctx.cluster.disown(kind, entry.name, seen.ownership.owner_uid)
    after = await ctx.cluster.seen(kind, entry.name)
    if after and not seen.ownership.keep and entry.fields == seen.authorship.fields:
        ctx.state.record_object(entry.replace(fields=after.authorship.fields))


def write_off_unfinished(ctx: ReconcileContext, run: Run, position: Position) -> None:
    """So that the step's next try replaces the Jobs that failed or hung."""
    for entry in list(ctx.state.inventory.values()):
        origin = entry.pending
        if entry.one_off and not entry.finished and origin and origin.run == run.number:
            is_of_step = (origin.phase, origin.step) == position
            ctx.state.record_object(entry.replace(deleted=entry.deleted or is_of_step))


async def clear_the_way(ctx: ReconcileContext) -> Outcome:
    """Done when no Job or command of an earlier run would work beside its successor."""
    outcomes = [in_flight.of_earlier_runs(ctx), await _stop_abandoned(ctx)]
    if _runs_own_jobs(ctx):
        outcomes.append(await _await_jobs(ctx))
    return worst(outcomes)


async def unwanted_work(ctx: ReconcileContext, status: InstanceStatus) -> list[Sighting]:
    """Return the Jobs and one-off Pods that must stop, and have not.

    As in KUDO, a KUDO package's Jobs outlive their run, but not one that is cancelled.
    """
    is_strict = _runs_own_jobs(ctx)
    ended = leftover_work.jobs_to_stop(status)
    stopped = {run.number: run.uid for run in ended if is_strict or run.cancelled_at}
    if not stopped:
        return []
    found = await ctx.observer.survey(
        entry
        for entry in ctx.state.inventory.values()
        if entry.one_off and entry.run in stopped and (is_strict or entry.kind == "Job")
    )
    return [
        each
        for each in found.present
        if each.seen.run == stopped[each.entry.run]
        and (each.seen.held_by is not None or not each.seen.finished)
    ]


def _runs_own_jobs(ctx: ReconcileContext) -> bool:
    return ctx.parsed_version is not None and ctx.parsed_version.conventions.runs_own_jobs


async def _await_jobs(ctx: ReconcileContext) -> Outcome:
    failed = {run.number: run.uid for run in leftover_work.jobs_to_await(ctx.state.status)}
    entries = ctx.state.inventory.values()
    found = await ctx.observer.survey(
        entry for entry in entries if entry.one_off and entry.kind == "Job" and entry.run in failed
    )
    advice = "To stop it, use `kudo plan cancel`."
    outcomes: list[Outcome] = []
    for entry, _, seen in found.present:
        if not (seen.finished or seen.health.paused) and seen.run == failed[entry.run]:
            outcomes.append(
                Waiting(f"{entry}, of failed run {entry.run}, is still running. {advice}")
            )
            if seen.awaits_reading and (run := ctx.state.status.run):
                cluster = ctx.cluster.within(entry.namespace)
                outcomes.append(await apply_outputs.let_go(ctx, cluster, seen.uid, run) or Done())
    return worst(outcomes)


async def _stop_abandoned(ctx: ReconcileContext) -> Outcome:
    outcomes: list[Outcome] = []
    for entry, kind, seen in await unwanted_work(ctx, ctx.state.status):
        if seen.held_by is None and (entry.keep or seen.ownership.keep):
            continue
        if seen.held_by is None:
            await ctx.store.flush()
            cluster = ctx.cluster.within(entry.namespace)
            try:
                await cluster.delete(kind, entry.name, seen, "Foreground")
            except ApiError as error:
                outcomes.append(api_errors.setback(error, str(entry)))
                continue
        outcomes.append(Waiting(f"{entry}, of an earlier run, is being stopped"))
    return worst(outcomes)
