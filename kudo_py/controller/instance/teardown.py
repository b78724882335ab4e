"""Deleting an Instance: its cleanup plan, then its inventory, then its finalizer."""

from kudo_py.api import well_known
from kudo_py.api.inventory import InventoryEntry
from kudo_py.controller.context import orphan_marker
from kudo_py.controller.context.inventory import Sighting
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.runs import cancelling, inventory_sync
from kudo_py.controller.runs.driver import Driver
from kudo_py.controller.runtime.clock import now
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Retry, Waiting, worst
from kudo_py.engine.data import checkpoints
from kudo_py.engine.objects.artifacts import kept_with_claims
from kudo_py.engine.objects.finalizers import may_clear_finalizers, wave_of
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, resolve
from kudo_py.engine.spec.parsed_version import CLEANUP
from kudo_py.engine.status.conditions import DELETING
from kudo_py.engine.triggers import cleanup_spec, deletion
from kudo_py.errors import listing
from kudo_py.kube import ApiError
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier import finalizers
from kudo_py.tasks.applier.replacement import orphans

_WITHOUT_THE_RIGHT = (
    f"If its service account is gone for good, remove the finalizer {well_known.FINALIZER}, "
    "and delete by hand what is left of status.inventory."
)


async def advance(journal: ReconcileContext) -> Outcome:
    manager, metadata = journal.manager, journal.metadata
    if well_known.FINALIZER not in metadata.finalizers:
        return await _stand_by(journal)
    # One that has never run was restored with its finalizer, and nothing here is its to clean up.
    if not checkpoints.has_run(journal.status) or await orphan_marker.was_orphaned(
        manager.client, metadata
    ):
        await _release(journal)
        await orphan_marker.remove(manager.client, metadata)
        return Done()
    await inventory_sync.tidy(journal)
    if await manager.terminating_namespaces.holds(metadata.namespace, journal.key):
        return await _leave_with_namespace(journal)

    desired = resolve(journal.instance, journal.parsed_version, journal.values.external_values)
    target = await _cleanup_target(journal)
    if blocker := _awaited_values(journal, target, desired):
        return await _wait_for_values(journal, blocker)
    outcome = await _clean_up(journal, target, desired)
    if isinstance(outcome, Done):
        # Or after a crash the cleanup plan would go on, without the objects that it has made.
        await journal.secure()
        outcome = await _delete_inventory(journal)
    if not isinstance(outcome, Done):
        await journal.save()
        return outcome
    if deletion.cleanup_was_skipped(journal.status):
        _warn_skipped(journal, deletion.why_skipped(journal.parsed_version, desired))
    return await _release(journal)


async def _cleanup_target(journal: ReconcileContext) -> DesiredState | None:
    earlier = [
        DesiredState(parsed_version, each)
        for each in cleanup_spec.earlier_specs(journal.instance)
        if (
            parsed_version := await journal.manager.operator_versions.get(
                each.operator_version_key, journal.key
            )
        )
    ]
    return cleanup_spec.cleanup_target(
        journal.instance, journal.parsed_version, earlier, journal.values.external_values
    )


def _awaited_values(
    journal: ReconcileContext, target: DesiredState | None, desired: DesiredState | Blocker
) -> Blocker | None:
    if not deletion.owes_cleanup(
        journal.status, target.parsed_version if target else journal.parsed_version
    ):
        return None
    return deletion.awaited_values(target, desired, is_out_of_reach=journal.values.is_out_of_reach)


async def _wait_for_values(journal: ReconcileContext, blocker: Blocker) -> Outcome:
    journal.status = await cancelling.decided(
        journal, lambda at_work: deletion.decide_waiting(journal.instance, now(), at_work)
    )
    outcomes: list[Outcome] = [Waiting(blocker.message)]
    if (run := journal.status.active_run) and run.cancelled_at:
        outcomes.append(await inventory_sync.clear_the_way(journal))
    journal.blocker = blocker
    await journal.save()
    return worst(outcomes)


async def _clean_up(
    journal: ReconcileContext, target: DesiredState | None, desired: DesiredState | Blocker
) -> Outcome:
    journal.status = await cancelling.decided(
        journal, lambda at_work: deletion.decide_cleanup(journal.instance, target, now(), at_work)
    )
    if (run := journal.status.active_run) and run.cancelled_at:
        return worst([Waiting(run.message), await inventory_sync.clear_the_way(journal)])
    if target and run:
        outcome = await Driver(journal, target, run).advance()
        if journal.status.active_run:
            return Waiting("") if isinstance(outcome, Done) else outcome
        if deletion.failed_cleanup(journal.instance, desired):
            journal.manager.queue.add(journal.key)  # A source may have been fixed while it ran.
    # Deleting the OperatorVersion is not a decision to go without a cleanup that has failed.
    dropped = (
        target is None and journal.parsed_version and CLEANUP not in journal.parsed_version.plans
    )
    if not dropped and (blocker := deletion.failed_cleanup(journal.instance, desired)):
        journal.blocker = blocker
        return Failed(blocker.reason, blocker.message)
    return Done()


async def _delete_inventory(journal: ReconcileContext) -> Outcome:
    """Delete what has finalizers first, and last what is outside its namespace.

    The others may need those in order to end.
    """
    doomed = [*_doomed(journal, outside=False), *_doomed(journal, outside=True)]
    outcome = await finalizers.delete_first(journal.cluster, doomed)
    if isinstance(outcome, Done):
        outcome = await _delete(journal, outside=False)
    if isinstance(outcome, Done):
        outcome = await _delete(journal, outside=True)
    if not isinstance(outcome, Done):
        message = f"Waiting for {outcome.message}"
        if isinstance(outcome, Retry) and outcome.forbidden:
            message = f"{message.rstrip('.')}. {_WITHOUT_THE_RIGHT}"
        journal.blocker = Blocker(DELETING, message, stalled=False)
    return outcome


async def _delete(journal: ReconcileContext, *, outside: bool) -> Outcome:
    found = await journal.survey(_doomed(journal, outside=outside))
    outcomes: list[Outcome] = [*found.unknown]
    for entry in found.missing:
        try:
            await orphans.delete(journal.cluster, entry, journal.key)
        except ApiError as error:
            if error.forbidden:
                message = f"The pods of {entry} are left behind, to delete by hand: {error}"
                journal.warn("ObjectsLeft", message)
            else:
                return api_errors.setback(error, str(entry))
    if outside:
        found.present += await _unlabelled(journal, found.missing)
    for entry, kind, seen in reversed(found.present):
        cluster = journal.cluster.within(entry.namespace)
        try:
            if seen.held_by is None:
                await cluster.delete(kind, entry.name, seen, "Background")
        except ApiError as error:
            outcomes.append(api_errors.setback(error, str(entry)))
            continue
        if (after := await cluster.seen(kind, entry.name)) and not after.gone:
            outcomes.append(Waiting(f"{entry}: {after.lingering}"))
    return worst(outcomes)


async def _unlabelled(journal: ReconcileContext, missing: list[InventoryEntry]) -> list[Sighting]:
    """Those that only seem gone, because someone took off the labels that the watches need."""
    sightings = []
    for entry in missing:
        cluster = journal.cluster.within(entry.namespace)
        kind = await cluster.locate(entry) if entry.uid else None
        try:
            seen = await cluster.inspect(kind, entry.name) if kind else None
        except ApiError as error:
            if not error.forbidden:
                raise
            seen = None
        if (
            kind
            and seen
            and (seen.uid, seen.claim.instance, seen.claim.keep) == (entry.uid, None, False)
        ):
            sightings.append(Sighting(entry, kind, seen))
        else:
            journal.drop(entry)
    return sightings


def _doomed(journal: ReconcileContext, *, outside: bool) -> list[InventoryEntry]:
    spared = {each.key for each in kept_with_claims(journal.status)}
    entries = (each for each in journal.inventory.values() if each.key not in spared)
    return [each for each in entries if each.is_outside == outside and not each.keep]


async def _leave_with_namespace(journal: ReconcileContext) -> Outcome:
    """A terminating namespace refuses new objects, and must not be held up for good."""
    if isinstance(outcome := await _outlast_finalizers(journal), Waiting):
        journal.blocker = Blocker(DELETING, f"Waiting for {outcome.message}", stalled=False)
        await journal.save()
        return outcome
    outcome = await _delete(journal, outside=True)
    if isinstance(outcome, Retry):
        if not outcome.forbidden:
            return outcome
        doomed = _doomed(journal, outside=True)
        gone = (await journal.survey(doomed)).missing
        left = ", ".join(str(entry) for entry in doomed if entry not in gone)
        journal.warn("ObjectsLeft", f"Left behind, to delete by hand: {left}. {outcome.message}")
    if deletion.cleanup_was_skipped(journal.status):
        _warn_skipped(journal, "its namespace is being deleted.")
    return await _release(journal)


async def _outlast_finalizers(journal: ReconcileContext) -> Outcome:
    """Keep a workload in another namespace until the objects that it may finalize have gone."""
    outside = _doomed(journal, outside=True)
    if not any(map(may_clear_finalizers, outside)):
        return Done()
    # Kubernetes deletes those in the namespace, and with them our right to do so.
    found = await journal.survey(_doomed(journal, outside=False))
    for entry, _, seen in found.present:
        if wave_of(entry, seen) is not None:
            return Waiting(f"{entry}: {seen.lingering}")
    return await finalizers.delete_first(journal.cluster, outside)


async def _stand_by(journal: ReconcileContext) -> Outcome:
    """Another finalizer holds the Instance, so all that is left to do is to say which."""
    journal.status = deletion.decide_cleanup(journal.instance, None, now())
    found = await journal.survey(journal.inventory.values())
    blockers = [f"{entry}: {seen.lingering}" for entry, _, seen in found.present if seen.held_by]
    own = f"the finalizer {', '.join(journal.metadata.finalizers)}"
    message = f"Waiting for {listing(blockers, 3, '; ') or own}"
    journal.blocker = Blocker(DELETING, message, stalled=False)
    await journal.save()
    return Done()


async def _release(journal: ReconcileContext) -> Done:
    await journal.writer.set_finalizer(well_known.FINALIZER, present=False)
    return Done()


def _warn_skipped(journal: ReconcileContext, cause: str) -> None:
    journal.warn("CleanupSkipped", f"{deletion.cleanup_shortfall(journal.status)}: {cause}")
