"""Which of an Instance's claims may hold data, and whether each is still the one that did.

A claim is recorded in `status.claims` once it is bound. From then on nothing makes it again,
until a plan deletes it, the spec stops needing it, or a user accepts its loss.
"""

from collections.abc import Collection, Iterable, Mapping

from kudo_py.api import well_known
from kudo_py.api.base import Metadata
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.progress import ObjectRef, qualified
from kudo_py.api.runs import Cause
from kudo_py.api.status import ClaimState, ClaimStatus, InstanceStatus
from kudo_py.engine.objects import storage
from kudo_py.engine.objects.health import HealthState
from kudo_py.engine.objects.metadata import listed_in
from kudo_py.engine.objects.observed import Observed, looks_edited
from kudo_py.engine.objects.ownership import CLAIM_LOST, CLAIM_TERMINATING
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.errors import listing

_MAX_DELETED = 50
_MAX_NAMED = 12


class NeededClaims:
    """The claims that an Instance's objects call for."""

    def __init__(self, status: InstanceStatus, sets: Mapping[str, Observed]) -> None:
        """`sets` are those of its StatefulSets that exist, by qualified name."""
        self._status = status
        self._sets = sets
        self._entries = {each.qualified_name: each for each in entries_of(status, storage.CLAIM)}
        self._set_entries = list(filter(self._stays, entries_of(status, storage.STATEFUL_SET)))

    def names(self) -> set[str]:
        """Return the claims to record as soon as they are bound."""
        # One with no UID is yet to be applied, and a claim of its name may be another's.
        applied = {name for name, entry in self._entries.items() if entry.uid and not entry.deleted}
        return applied.union(*map(self._claims_of, self._set_entries))

    def needs(self, name: str) -> bool:
        """Return whether the Instance would go on to use an empty claim of this name."""
        if entry := self._entries.get(name):
            return self._stays(entry) and not entry.deleted
        stem, _, ordinal = name.rpartition("-")
        makers = [
            each
            for each in self._set_entries
            if stem.endswith(f"-{each.name}") and each.namespace == name.rpartition("/")[0]
        ]
        if not (makers and ordinal.isdigit()):
            return self._status.completed is None  # A restored Instance has yet to apply it.
        return any(self._may_make(each, name) for each in makers)

    def comes_unlabelled(self, name: str) -> bool:
        """Return whether a StatefulSet makes the claim of this name, but without our labels."""
        stem, _, ordinal = name.rpartition("-")
        return ordinal.isdigit() and any(
            stem == qualified(entry.namespace, f"{template}-{entry.name}")
            for entry in self._set_entries
            if (seen := self._sets.get(entry.qualified_name))
            if seen.lacks_claim_labels and seen.uid == entry.uid
            for template, _ in seen.claim_sizes
        )

    def is_requested(self, record: ClaimStatus) -> bool:
        """Return whether a requested run made the claim. Its entry goes when the claim does."""
        entry = self._entries.get(record.name)
        return entry.requested if entry else record.requested

    def _may_make(self, entry: InventoryEntry, name: str) -> bool:
        # One that was scaled down by hand is about to be scaled up again.
        seen = self._sets.get(entry.qualified_name)
        return seen is None or looks_edited(entry, seen) or name in self._claims_of(entry)

    def _claims_of(self, entry: InventoryEntry) -> list[str]:
        seen = self._sets.get(entry.qualified_name)
        return [qualified(entry.namespace, name) for name in seen.claims] if seen else []

    def _stays(self, entry: InventoryEntry) -> bool:
        run = self._status.active_run
        return not (entry.optional or (entry.fresh and run and run.cause is Cause.ROLLBACK))


def entries_of(status: InstanceStatus, kind: tuple[str, str]) -> list[InventoryEntry]:
    """Return the inventory's entries of one group and kind."""
    return [each for each in status.inventory if each.kind == kind[1] and each.key[:2] == kind]


def is_restored(seen: Observed, instance: Metadata) -> bool:
    """Return whether a new claim stands for an old one: a StatefulSet did not just make it."""
    if seen.ownership.instance is None:  # Made by hand.
        return True
    has_data = seen.volume is not None and seen.volume.has_data
    return has_data and seen.ownership.instance == (instance.namespace, instance.name)


def updated_record(
    record: ClaimStatus, seen: Observed | None, demand: NeededClaims, instance: Metadata
) -> ClaimStatus | None:
    """Return the record as it stands now, or None if the claim no longer matters."""
    if record.state is ClaimState.RELEASED and (seen is None or seen.uid != record.uid):
        return None
    record, is_terminating = record.replace(requested=demand.is_requested(record)), False
    if seen and (seen.uid == record.uid or is_restored(seen, instance)):
        record, is_terminating = record.replace(uid=seen.uid), seen.held_by is not None
        if not is_terminating and seen.health.state is not HealthState.FAILED:
            return record.replace(state=ClaimState.BOUND, held_by=())
    if record.state is ClaimState.RELEASED:
        return record
    if not (record.requested or demand.needs(record.name)):
        return None
    return record.replace(state=ClaimState.TERMINATING) if is_terminating else _gone(record)


def _gone(record: ClaimStatus) -> ClaimStatus:
    """Return the record of a claim that is gone.

    A backup's own claim may be deleted on purpose, so it is lost only once a run needs it.
    """
    is_lost = not record.requested or record.state is ClaimState.LOST
    return record.replace(state=ClaimState.LOST if is_lost else ClaimState.DELETED, held_by=())


def with_lost_claims(status: InstanceStatus, names: Collection[str]) -> InstanceStatus:
    """Record that a run needs these claims, which are gone."""
    lost = (
        each.replace(state=ClaimState.LOST, held_by=()) if each.name in names else each
        for each in status.claims
    )
    return status.replace(claims=tuple(lost))


def trimmed(records: list[ClaimStatus]) -> tuple[ClaimStatus, ...]:
    """Forget all but the last few deleted claims, since each backup may have one of its own."""
    deleted = [each.name for each in records if each.state is ClaimState.DELETED]
    forgotten = set(deleted[:-_MAX_DELETED])
    return tuple(each for each in records if each.name not in forgotten)


def with_holders(record: ClaimStatus, pods: Iterable[tuple[str, Observed]]) -> ClaimStatus:
    """Name the pods that keep a terminating claim. With none, it is as good as gone."""
    holders: list[ObjectRef] = []
    for name, pod in sorted(pods, key=lambda each: each[0]):
        holders.append(ObjectRef(api_version="v1", kind="Pod", name=name))
        if pod.workload:
            kind, workload = pod.workload
            group = {"Job": "batch/", "ReplicationController": ""}.get(kind, "apps/")
            holders.append(ObjectRef(api_version=f"{group}v1", kind=kind, name=workload))
    held_by = tuple(each.replace(namespace=record.ref.namespace) for each in dict.fromkeys(holders))
    return record.replace(held_by=held_by) if held_by else _gone(record)


def with_released_claim(status: InstanceStatus, name: str, uid: str) -> InstanceStatus:
    """Record that a claim is given up on purpose."""
    others = [each for each in status.claims if each.name != name]
    record = ClaimStatus(name=name, uid=uid, state=ClaimState.RELEASED)
    return status.replace(claims=tuple(sorted([*others, record], key=lambda each: each.name)))


def protected_claims(status: InstanceStatus) -> list[ClaimStatus]:
    """Return the claims that must not be made again."""
    return [each for each in status.claims if each.state is not ClaimState.RELEASED]


def lost_claims(status: InstanceStatus) -> list[str]:
    return [each.name for each in status.claims if each.state is ClaimState.LOST]


def accepted_losses(instance: Metadata) -> set[str]:
    return listed_in(instance, well_known.ACCEPT_LOSS)


def how_to_accept(instance: Metadata, names: Iterable[str], besides: Iterable[str] = ()) -> str:
    """Return the command, with as many of the names as a message has room for."""
    subject = f"instance {instance.name} -n {instance.namespace}"
    listed = ",".join([*besides, *list(names)[:_MAX_NAMED]])
    return f"`kubectl annotate --overwrite {subject} {well_known.ACCEPT_LOSS}={listed}`"


def claims_blocker(instance: Metadata, claims: Iterable[ClaimStatus]) -> Blocker | None:
    """Return a blocker for the claims that need a person, those that can still be saved first."""
    at_risk = [each for each in claims if each.state in (ClaimState.TERMINATING, ClaimState.LOST)]
    if held := [each for each in at_risk if each.held_by]:
        names = [each.name for each in held]
        pods = listing((str(each.held_by[0]) for each in held), 5)
        return Blocker(
            CLAIM_TERMINATING,
            f"PersistentVolumeClaim {listing(names, 5)} has been deleted, and lasts only as long "
            f"as {pods}, which no plan will touch. To save the data, set its PersistentVolume's "
            "reclaim policy to Retain, or back it up now; `kudo plan cancel` a run that is in the "
            "backup's way. Then delete the pod, and restore the claim as the status will say. To "
            f"give the data up, run {how_to_accept(instance, names)}, and delete the pod.",
        )
    return lost_blocker(instance, [each.name for each in at_risk]) if at_risk else None


def lost_blocker(instance: Metadata, names: list[str]) -> Blocker:
    """Return the blocker for claims whose data is gone."""
    return Blocker(
        CLAIM_LOST,
        f"The data of PersistentVolumeClaim {listing(names, 5)} is gone: the claim or its volume "
        "was deleted. To restore it, create a claim of that name from a snapshot or from the old "
        "PersistentVolume. If a StatefulSet has made an empty one, first set spec.suspend, scale "
        "the StatefulSet to 0 and delete that claim; resume afterwards. To start afresh with an "
        f"empty volume, run {how_to_accept(instance, names)}. If drift is only reported, "
        "as for a KUDO package, then run the deploy plan.",
    )
