"""Compares an Instance's inventory with the cluster. It reads watches, not the server."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from kudo_py.api.base import Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.inventory import InventoryEntry
from kudo_py.controller.context.findings import ReconcileFindings
from kudo_py.controller.manager import Manager
from kudo_py.controller.tenant.client import TenantClient
from kudo_py.controller.tenant.health import check_health
from kudo_py.engine.base.outcome import Retry
from kudo_py.engine.objects.health import UNSEEN, Health, HealthState
from kudo_py.engine.objects.observed import Observed
from kudo_py.engine.objects.ownership import Relation, relation_to
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.kube import ApiError, Kind
from kudo_py.tasks import api_errors


class PresentObject(NamedTuple):
    """An entry of the inventory, with what the watch shows of its object."""

    entry: InventoryEntry
    kind: Kind
    seen: Observed


@dataclass
class InventoryScan:
    """Entries of the inventory, sorted by whether their objects exist."""

    present: list[PresentObject] = field(default_factory=list)
    """The objects that exist and are still the Instance's."""
    missing: list[InventoryEntry] = field(default_factory=list)
    unknown: list[Retry] = field(default_factory=list)
    """A retry for each object that could not be looked up."""


@dataclass(frozen=True)
class InventoryObserver:
    """Finds the objects of one Instance's inventory, and assesses their health."""

    manager: Manager
    cluster: TenantClient
    instance: Instance
    findings: ReconcileFindings

    async def scan(self, entries: Iterable[InventoryEntry]) -> InventoryScan:
        """Find the objects, and arrange a retry for those that cannot be looked up."""
        found, metadata = await self._find(entries), self.instance.metadata
        self.findings.retries += found.unknown
        self.manager.caches.missing_kinds.wait_for(
            (metadata.namespace, metadata.name), found.missing
        )
        return found

    async def present(self, entries: Iterable[InventoryEntry]) -> list[PresentObject]:
        """Return the objects that exist, and arrange no retry."""
        return (await self._find(entries)).present

    async def unhealthy(
        self, entries: Iterable[InventoryEntry], rules: ParsedVersion | None, *, was_ready: bool
    ) -> list[str]:
        """Describe the objects that are missing or not healthy."""
        found = await self.scan(entries)
        reasons = [f"{entry}: it is missing" for entry in found.missing]
        for present in found.present:
            entry = present.entry
            try:
                health = await self._health(present, rules)
            except ApiError as error:
                found.unknown.append(api_errors.retry_for(error, str(entry)))
                continue
            # Even an annotation puts a Deployment's controller behind for a moment.
            if health.state is not HealthState.HEALTHY and not (was_ready and health == UNSEEN):
                reasons.append(f"{entry}: {health.detail}")
        retries = self.findings.retries
        retries += (each for each in found.unknown if each not in retries)
        # Nor does a passing fault say anything about an object.
        return reasons + [each.message for each in found.unknown if each.forbidden or not was_ready]

    async def unhealthy_names(
        self, entries: Sequence[InventoryEntry], rules: ParsedVersion | None, before: Sequence[str]
    ) -> list[str]:
        """Return `Kind/name` for each object that is missing or not healthy.

        One of which nothing can be said for the moment stays as it was `before`.
        """
        found = await self.scan(entries)
        is_unhealthy = {entry.key: True for entry in found.missing}
        for present in found.present:
            with suppress(ApiError):
                if (health := await self._health(present, rules)) != UNSEEN:
                    is_unhealthy[present.entry.key] = health.state is not HealthState.HEALTHY
        names = ((entry.key, f"{entry.kind}/{entry.name}") for entry in entries)
        return sorted({name for key, name in names if is_unhealthy.get(key, name in before)})

    async def paused(self, entries: Iterable[InventoryEntry]) -> list[str]:
        """Describe the Deployments that are paused and the Jobs that are suspended."""
        pausable = (each for each in entries if each.kind in ("Deployment", "Job") and each.uid)
        present = await self.present(each for each in pausable if not each.finished)
        healths = ((entry, seen.health) for entry, _, seen in present)
        return [f"{entry} is {health.detail}" for entry, health in healths if health.paused]

    async def _health(self, present: PresentObject, rules: ParsedVersion | None) -> Health:
        entry, kind, seen = present
        view = self.cluster.within(entry.namespace)
        return await check_health(
            self.manager, self.instance, view, kind, entry.name, seen, rules, for_plan=False
        )

    async def _find(self, entries: Iterable[InventoryEntry]) -> InventoryScan:
        found = InventoryScan()
        for entry in list(entries):
            try:
                kind, view = (
                    await self.cluster.kind_in_any_version(entry),
                    self.cluster.within(entry.namespace),
                )
                seen = await view.get_cached(kind, entry.name) if kind else None
            except ApiError as error:
                if entry.uid or not (error.forbidden or error.invalid):
                    found.unknown.append(api_errors.retry_for(error, str(entry)))
                    continue
                kind = seen = None  # It was only about to be created, and that was refused too.
            if kind and seen and not seen.gone and _is_ours(entry, seen, self.instance.metadata):
                found.present.append(PresentObject(entry, kind, seen))
            else:
                found.missing.append(entry)
        return found


def _is_ours(entry: InventoryEntry, seen: Observed, owner: Metadata) -> bool:
    return relation_to(seen.ownership, owner, in_inventory=entry.uid == seen.uid) is Relation.OURS
