"""Deletes an Instance: runs its cleanup plan, deletes its inventory, and removes its finalizer."""

from collections.abc import Mapping, Sequence

from kudo_py.api import well_known
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.status import InstanceStatus
from kudo_py.controller.context import orphan_marker
from kudo_py.controller.context.inventory import PresentObject
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.runs import cancelling, earlier_runs, inventory_sync
from kudo_py.controller.runs.driver import RunDriver
from kudo_py.controller.runtime.clock import now
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Retry, Waiting, worst
from kudo_py.engine.data import checkpoints
from kudo_py.engine.objects.artifacts import kept_with_claims
from kudo_py.engine.objects.finalizers import deletion_rank, may_clear_finalizers
from kudo_py.engine.scheduling import cleanup_spec, deletion
from kudo_py.engine.scheduling.decide import decide
from kudo_py.engine.scheduling.proposals import DecisionInputs
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, resolve
from kudo_py.engine.spec.parsed_version import CLEANUP
from kudo_py.engine.status.conditions import DELETING
from kudo_py.errors import listing
from kudo_py.kube import ApiError
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier import deleting
from kudo_py.tasks.applier.replacement import successors
from kudo_py.tasks.rendering.parameter_rules import validated

_WITHOUT_THE_RIGHT = (
    f"If its service account is gone for good, remove the finalizer {well_known.FINALIZER}, "
    "and delete by hand what is left of status.inventory."
)


async def advance(ctx: ReconcileContext) -> Outcome:
    """Take the deletion as far as it can go without waiting."""
    manager, metadata = ctx.manager, ctx.state.metadata
    if well_known.FINALIZER not in metadata.finalizers:
        return await _wait_for_other_finalizers(ctx)
    # One that has never run was restored with its finalizer, and nothing here is its to clean up.
    if not checkpoints.has_run(ctx.state.status) or await orphan_marker.was_orphaned(
        manager.client, metadata
    ):
        await _remove_finalizer(ctx)
        await orphan_marker.remove(manager.client, metadata)
        return Done()
    await inventory_sync.sync(ctx)
    if await manager.caches.terminating_namespaces.matches(metadata.namespace, ctx.key):
        return await _delete_with_namespace(ctx)

    desired = resolve(ctx.state.instance, ctx.parsed_version, ctx.values.external_values)
    target = await _cleanup_target(ctx)
    if blocker := _awaited_values(ctx, target, desired):
        return await _wait_for_values(ctx, blocker)
    outcome = await _clean_up(ctx, target, desired)
    if isinstance(outcome, Done):
        # Or after a crash the cleanup plan would go on, without the objects that it has made.
        await ctx.store.flush()
        outcome = await _delete_inventory(ctx)
    if not isinstance(outcome, Done):
        await ctx.store.save()
        return outcome
    if deletion.cleanup_was_skipped(ctx.state.status):
        _warn_skipped(ctx, deletion.why_skipped(ctx.parsed_version, desired))
    return await _remove_finalizer(ctx)


async def _cleanup_target(ctx: ReconcileContext) -> DesiredState | None:
    earlier = [
        DesiredState(parsed_version, each)
        for each in cleanup_spec.earlier_specs(ctx.state.instance)
        if (
            parsed_version := await ctx.manager.caches.operator_versions.get(
                each.operator_version_key, ctx.key
            )
        )
    ]
    instance, values = ctx.state.instance, ctx.values.external_values
    target = cleanup_spec.cleanup_target(instance, ctx.parsed_version, earlier, values)
    if target and target is not await validated(ctx.manager.renderer, instance, target):
        return cleanup_spec.cleanup_target(instance, None, earlier, values)
    return target


def _awaited_values(
    ctx: ReconcileContext, target: DesiredState | None, desired: DesiredState | Blocker
) -> Blocker | None:
    if not deletion.owes_cleanup(
        ctx.state.status, target.parsed_version if target else ctx.parsed_version
    ):
        return None
    return deletion.awaited_values(target, desired, is_out_of_reach=ctx.values.is_out_of_reach)


async def _decide(ctx: ReconcileContext, cleanup: DesiredState | Blocker | None) -> None:
    def decision(still_running: Mapping[str, Sequence[str]]) -> InstanceStatus:
        inputs = DecisionInputs(cleanup, still_running=still_running)
        return decide(ctx.state.instance, inputs, now())

    await cancelling.apply_decision(ctx, decision)


async def _wait_for_values(ctx: ReconcileContext, blocker: Blocker) -> Outcome:
    await _decide(ctx, blocker)
    outcomes: list[Outcome] = [Waiting(blocker.message)]
    if (run := ctx.state.active_run) and run.cancelled_at:
        outcomes.append(await earlier_runs.stop_leftover_work(ctx))
    ctx.findings.blocker = blocker
    await ctx.store.save()
    return worst(outcomes)


async def _clean_up(
    ctx: ReconcileContext, target: DesiredState | None, desired: DesiredState | Blocker
) -> Outcome:
    await _decide(ctx, target)
    if (run := ctx.state.active_run) and run.cancelled_at:
        return worst([Waiting(run.message), await earlier_runs.stop_leftover_work(ctx)])
    if target and run:
        outcome = await RunDriver(ctx, target, run).advance()
        if ctx.state.active_run:
            return Waiting("") if isinstance(outcome, Done) else outcome
        if deletion.failed_cleanup(ctx.state.instance, desired):
            ctx.manager.queue.add(ctx.key)  # A source may have been fixed while it ran.
    # Deleting the OperatorVersion is not a decision to go without a cleanup that has failed.
    dropped = target is None and ctx.parsed_version and CLEANUP not in ctx.parsed_version.plans
    if not dropped and (blocker := deletion.failed_cleanup(ctx.state.instance, desired)):
        ctx.findings.blocker = blocker
        return Failed(blocker.reason, blocker.message)
    return Done()


async def _delete_inventory(ctx: ReconcileContext) -> Outcome:
    """Delete what has finalizers first, and last what is outside its namespace.

    The others may need those in order to end.
    """
    entries = [*_entries_to_delete(ctx, outside=False), *_entries_to_delete(ctx, outside=True)]
    outcome = await deleting.delete_first(ctx.cluster, entries)
    if isinstance(outcome, Done):
        outcome = await _delete(ctx, outside=False)
    if isinstance(outcome, Done):
        outcome = await _delete(ctx, outside=True)
    if not isinstance(outcome, Done):
        message = f"Waiting for {outcome.message}"
        if isinstance(outcome, Retry) and outcome.forbidden:
            message = f"{message.rstrip('.')}. {_WITHOUT_THE_RIGHT}"
        ctx.findings.blocker = Blocker(DELETING, message, stalled=False)
    return outcome


async def _delete(ctx: ReconcileContext, *, outside: bool) -> Outcome:
    found = await ctx.observer.scan(_entries_to_delete(ctx, outside=outside))
    outcomes: list[Outcome] = [*found.unknown]
    for entry in found.missing:
        try:
            await successors.delete_orphaned_pods(ctx.cluster, entry, ctx.key)
        except ApiError as error:
            if error.forbidden:
                message = f"The pods of {entry} are left behind, to delete by hand: {error}"
                ctx.events.warn("ObjectsLeft", message)
            else:
                return api_errors.retry_for(error, str(entry))
    if outside:
        found.present += await _unlabelled(ctx, found.missing)
    for entry, kind, seen in reversed(found.present):
        outcomes.append(await deleting.delete_entry(ctx.cluster, entry, kind, seen))
    return worst(outcomes)


async def _unlabelled(ctx: ReconcileContext, missing: list[InventoryEntry]) -> list[PresentObject]:
    """Return the objects that only seem gone, since someone removed the watched labels."""
    found = []
    for entry in missing:
        cluster = ctx.cluster.within(entry.namespace)
        kind = await cluster.kind_in_any_version(entry) if entry.uid else None
        try:
            seen = await cluster.get_uncached(kind, entry.name) if kind else None
        except ApiError as error:
            if not error.forbidden:
                raise
            seen = None
        if (
            kind
            and seen
            and (seen.uid, seen.ownership.instance, seen.ownership.keep) == (entry.uid, None, False)
        ):
            found.append(PresentObject(entry, kind, seen))
        else:
            ctx.state.forget_object(entry)
    return found


def _entries_to_delete(ctx: ReconcileContext, *, outside: bool) -> list[InventoryEntry]:
    spared = {each.key for each in kept_with_claims(ctx.state.status)}
    entries = (each for each in ctx.state.inventory.values() if each.key not in spared)
    return [each for each in entries if each.is_outside == outside and not each.keep]


async def _delete_with_namespace(ctx: ReconcileContext) -> Outcome:
    """Skip the cleanup plan: a terminating namespace rejects new objects, and must not hang."""
    if isinstance(outcome := await _wait_for_finalized_objects(ctx), Waiting):
        ctx.findings.blocker = Blocker(DELETING, f"Waiting for {outcome.message}", stalled=False)
        await ctx.store.save()
        return outcome
    outcome = await _delete(ctx, outside=True)
    if isinstance(outcome, Retry):
        if not outcome.forbidden:
            return outcome
        entries = _entries_to_delete(ctx, outside=True)
        gone = (await ctx.observer.scan(entries)).missing
        left = ", ".join(str(entry) for entry in entries if entry not in gone)
        ctx.events.warn("ObjectsLeft", f"Left behind, to delete by hand: {left}. {outcome.message}")
    if deletion.cleanup_was_skipped(ctx.state.status):
        _warn_skipped(ctx, "its namespace is being deleted.")
    return await _remove_finalizer(ctx)


async def _wait_for_finalized_objects(ctx: ReconcileContext) -> Outcome:
    """Keep a workload in another namespace until the objects that it may finalize have gone."""
    outside = _entries_to_delete(ctx, outside=True)
    if not any(map(may_clear_finalizers, outside)):
        return Done()
    # Kubernetes deletes those in the namespace, and with them our right to do so.
    found = await ctx.observer.scan(_entries_to_delete(ctx, outside=False))
    for entry, _, seen in found.present:
        if deletion_rank(entry, seen) is not None:
            return Waiting(f"{entry}: {seen.deletion_message}")
    return await deleting.delete_first(ctx.cluster, outside)


async def _wait_for_other_finalizers(ctx: ReconcileContext) -> Outcome:
    """Report which other finalizer holds the Instance. Nothing else is left to do."""
    ctx.state.update_from_instance(decide, DecisionInputs(None), now())
    found = await ctx.observer.scan(ctx.state.inventory.values())
    blockers = [
        f"{entry}: {seen.deletion_message}" for entry, _, seen in found.present if seen.held_by
    ]
    own = f"the finalizer {', '.join(ctx.state.metadata.finalizers)}"
    message = f"Waiting for {listing(blockers, 3, '; ') or own}"
    ctx.findings.blocker = Blocker(DELETING, message, stalled=False)
    await ctx.store.save()
    return Done()


async def _remove_finalizer(ctx: ReconcileContext) -> Done:
    await ctx.store.writer.set_finalizer(well_known.FINALIZER, present=False)
    return Done()


def _warn_skipped(ctx: ReconcileContext, cause: str) -> None:
    ctx.events.warn("CleanupSkipped", f"{deletion.cleanup_shortfall(ctx.state.status)}: {cause}")
