"""Deletes objects, and tells when they have gone.

Objects with finalizers are deleted first, while the workload that may clear those still runs.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from kudo_py.api.inventory import InventoryEntry
from kudo_py.engine.base.outcome import Done, Outcome, Waiting, worst
from kudo_py.engine.objects.finalizers import deletion_rank, may_clear_finalizers
from kudo_py.engine.objects.observed import Observed
from kudo_py.kube import ApiError, Kind
from kudo_py.tasks import api_errors
from kudo_py.tasks.cluster import Cluster


class _RankedObject(NamedTuple):
    rank: int
    entry: InventoryEntry
    kind: Kind
    seen: Observed


async def delete_object(
    cluster: Cluster, kind: Kind, name: str, seen: Observed, cascade: str, *, resend: bool = False
) -> Observed | None:
    """Delete an object. Return it if it is still there, and None once it has gone.

    A caller waits by returning `Waiting` and calling again: the watch asks for a reconcile when the
    object goes. No request is made for one that is already being deleted, unless `resend` is set.
    """
    if resend or seen.held_by is None:
        await cluster.delete(kind, name, seen, cascade)
    remaining = await cluster.get_cached(kind, name)
    return remaining if remaining and not remaining.gone else None


async def delete_entry(
    cluster: Cluster,
    entry: InventoryEntry,
    kind: Kind,
    seen: Observed,
    *,
    is_awaited: Callable[[Observed], bool] = lambda _: True,
) -> Outcome:
    """Call `delete_object` for an object of the inventory, and return the result as an outcome."""
    cluster = cluster.within(entry.namespace)
    try:
        remaining = await delete_object(cluster, kind, entry.name, seen, "Background")
    except ApiError as error:
        return api_errors.retry_for(error, str(entry))
    if remaining and is_awaited(remaining):
        return Waiting(f"{entry}: {remaining.deletion_message}")
    return Done()


async def needs_ordered_deletion(
    cluster: Cluster, entries: Collection[InventoryEntry], *, if_unknown: bool
) -> bool:
    """Return whether the garbage collector, which deletes all at once, could strand one of them."""
    early, retries = await _ranked_objects(cluster, entries)
    return bool(early) or (if_unknown and bool(retries))


async def delete_first(cluster: Cluster, entries: Sequence[InventoryEntry]) -> Outcome:
    """Delete the objects that must go before the rest. It is done when they have gone."""
    early, outcomes = await _ranked_objects(cluster, entries)
    for rank in sorted({each.rank for each in early}):
        outcomes += [await _delete(cluster, each) for each in reversed(early) if each.rank == rank]
        if not isinstance(worst(outcomes), Done):
            break
    return worst(outcomes)


async def _ranked_objects(
    cluster: Cluster, entries: Collection[InventoryEntry]
) -> tuple[list[_RankedObject], list[Outcome]]:
    """Return the objects to delete first, and a retry for each failed lookup.

    It reads only the watches.
    """
    early: list[_RankedObject] = []
    retries: list[Outcome] = []
    if not any(map(may_clear_finalizers, entries)):
        return early, retries
    for entry in [each for each in entries if each.uid]:
        try:
            kind = await cluster.kind_in_any_version(entry)
            seen = (
                await cluster.within(entry.namespace).get_cached(kind, entry.name) if kind else None
            )
        except ApiError as error:
            retries.append(api_errors.retry_for(error, str(entry)))
            continue
        if (
            kind
            and seen
            and seen.uid == entry.uid
            and (rank := deletion_rank(entry, seen)) is not None
        ):
            early.append(_RankedObject(rank, entry, kind, seen))
    return early, retries


async def _delete(cluster: Cluster, early: _RankedObject) -> Outcome:
    _, entry, kind, seen = early
    return await delete_entry(
        cluster, entry, kind, seen, is_awaited=lambda left: deletion_rank(entry, left) is not None
    )
