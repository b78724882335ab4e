"""Deleting objects with finalizers while the workload that may clear them still runs."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from kudo_py.api.inventory import InventoryEntry
from kudo_py.engine.base.outcome import Done, Outcome, Waiting, worst
from kudo_py.engine.objects.finalizers import deletion_rank, may_clear_finalizers
from kudo_py.engine.objects.observed import Observed
from kudo_py.kube import ApiError, Kind
from kudo_py.tasks import api_errors
from kudo_py.tasks.cluster import Cluster


class _Early(NamedTuple):
    wave: int
    entry: InventoryEntry
    kind: Kind
    seen: Observed


async def needs_ordered_deletion(
    cluster: Cluster, entries: Collection[InventoryEntry], *, if_unknown: bool
) -> bool:
    """Return whether the garbage collector, which deletes all at once, could strand one of them."""
    early, faults_met = await _going_first(cluster, entries)
    return bool(early) or (if_unknown and bool(faults_met))


async def delete_first(cluster: Cluster, entries: Sequence[InventoryEntry]) -> Outcome:
    """Delete those that must go before the rest. Done when their finalizers are cleared."""
    early, outcomes = await _going_first(cluster, entries)
    for wave in sorted({each.wave for each in early}):
        outcomes += [await _delete(cluster, each) for each in reversed(early) if each.wave == wave]
        if not isinstance(worst(outcomes), Done):
            break
    return worst(outcomes)


async def _going_first(
    cluster: Cluster, entries: Collection[InventoryEntry]
) -> tuple[list[_Early], list[Outcome]]:
    """Return them, and why any could not be looked for. It reads only the watches."""
    early: list[_Early] = []
    faults_met: list[Outcome] = []
    if not any(map(may_clear_finalizers, entries)):
        return early, faults_met
    for entry in [each for each in entries if each.uid]:
        try:
            kind = await cluster.kind_in_any_version(entry)
            seen = (
                await cluster.within(entry.namespace).get_cached(kind, entry.name) if kind else None
            )
        except ApiError as error:
            faults_met.append(api_errors.retry_for(error, str(entry)))
            continue
        if (
            kind
            and seen
            and seen.uid == entry.uid
            and (wave := deletion_rank(entry, seen)) is not None
        ):
            early.append(_Early(wave, entry, kind, seen))
    return early, faults_met


async def _delete(cluster: Cluster, early: _Early) -> Outcome:
    _, entry, kind, seen = early
    cluster = cluster.within(entry.namespace)
    try:
        if seen.held_by is None:
            await cluster.delete(kind, entry.name, seen, "Background")
    except ApiError as error:
        return api_errors.retry_for(error, str(entry))
    after = await cluster.get_cached(kind, entry.name)
    if after and deletion_rank(entry, after) is not None:
        return Waiting(f"{entry}: {after.deletion_message}")
    return Done()
