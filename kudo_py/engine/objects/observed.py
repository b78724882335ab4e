"""The summary of a cluster object that the controller caches.

It holds none of the object's data.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.inventory import InventoryEntry
from kudo_py.engine.base import times
from kudo_py.engine.objects import health, kinds, storage
from kudo_py.engine.objects.authorship import Authorship, authorship_of
from kudo_py.engine.objects.health import UNREPORTED
from kudo_py.engine.objects.managed_fields import last_written
from kudo_py.engine.objects.metadata import lacks_claim_labels
from kudo_py.engine.objects.ownership import InstanceOwnership, ownership_of
from kudo_py.engine.objects.pods import (
    canaries_of,
    pod_trouble,
    revision_of,
    without_termination_message,
    workload_of,
)
from kudo_py.engine.objects.references import references_of
from kudo_py.engine.objects.workloads import Rollout, is_scaled_away, lacks_pods, rollout_of

GRACE = timedelta(seconds=20)
"""How long to wait for the first status of a custom resource whose CRD declares one."""
LONG_GRACE = timedelta(minutes=2)
"""The same wait for a kind whose controller is known to write, and so is only slow."""

_NONE = range(0)
_LONG_AGO = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True, slots=True)
class Observed:
    """The cached summary of one object.

    Two are equal when the difference is no reason to reconcile.
    """

    uid: str
    version: int = field(compare=False)
    ownership: InstanceOwnership
    run: str = field(compare=False)
    written_by_kudo: bool = field(compare=False)
    health: health.Health
    finished: bool
    storage_class: str
    held_by: tuple[str, ...] | None
    """The finalizers that delay its deletion; None unless it is being deleted."""
    workload: tuple[str, str] | None
    """The kind and name of the workload that made a pod."""
    trouble: str
    """Why a pod is not running."""
    revision: str
    canaries: range
    """The pods that must have the revision of a StatefulSet with a partition."""
    authorship: Authorship
    gone: bool = False
    rollout: Rollout | None = None
    awaits_reading: bool = False
    """Whether a Job ends only when told that its output files have been read."""
    is_headless: bool = False
    claim_sizes: tuple[tuple[str, storage.Size], ...] = ()
    """The name and size of each of a StatefulSet's claim templates."""
    lacks_claim_labels: bool = False
    """Whether an adopted StatefulSet makes claims without our labels."""
    volume: storage.Volume | None = None
    claims: tuple[str, ...] = ()
    """The names of the PersistentVolumeClaims of a pod or a StatefulSet."""
    checkpoint: str = ""
    """The checkpoint annotation of a child Instance or a claim."""
    finalizers: tuple[str, ...] = ()
    lacks_pods: bool = False
    """Whether a StatefulSet, DaemonSet or Job lacks a pod that its controller should create."""
    is_scaled_away: bool = False
    """Whether someone else has scaled a workload to zero."""
    secrets: tuple[str, ...] = ()
    """The Secrets that a pod reads, if its `trouble` quotes a termination message."""
    created: datetime = field(default=_LONG_AGO, compare=False)
    changed: datetime = field(default=_LONG_AGO, compare=False)
    """When anybody last wrote to it, or to its status."""

    @property
    def deletion_message(self) -> str:
        """Why an object that has been deleted is still there."""
        if not self.held_by:
            return "it is being deleted"
        return f"its deletion waits for the finalizer {', '.join(self.held_by)}"


def observe(body: Json, *, reports_status: bool = False, gone: bool = False) -> Observed:
    """Return the summary of an object. This runs for every watch event."""
    metadata = body["metadata"]
    deleting = "deletionTimestamp" in metadata
    kind, notes = kinds.group_kind(body), metadata.get("annotations", {})
    is_pod, is_set = kind == ("", "Pod"), kind == storage.STATEFUL_SET
    trouble = pod_trouble(body["status"]) if is_pod else ""
    created = metadata.get("creationTimestamp") or times.format_time(_LONG_AGO)
    return Observed(
        uid=metadata["uid"],
        version=int(metadata["resourceVersion"]),
        ownership=ownership_of(body),
        run=notes.get(well_known.RUN, ""),
        written_by_kudo=well_known.LAST_APPLIED in notes,
        health=health.health_of(body, reports_status=reports_status),
        finished=health.has_finished(body),
        storage_class=health.unclaimed_storage_class(body),
        held_by=tuple(metadata.get("finalizers", ())) if deleting else None,
        workload=workload_of(body) if is_pod else None,
        trouble=trouble,
        revision=revision_of(body) if is_pod or is_set else "",
        canaries=canaries_of(body) if is_set else _NONE,
        authorship=authorship_of(body),
        gone=gone,
        rollout=rollout_of(body) if is_set else None,
        is_headless=kind == ("", "Service") and body["spec"].get("clusterIP") == "None",
        claim_sizes=storage.template_sizes(body) if is_set else (),
        lacks_claim_labels=is_set and lacks_claim_labels(body),
        awaits_reading=well_known.AWAITS_READING in notes,
        volume=storage.volume_of(body) if kind == storage.CLAIM else None,
        claims=storage.claims_of(kind, body) if is_pod or is_set else (),
        checkpoint=notes.get(well_known.CHECKPOINT, ""),
        finalizers=tuple(metadata.get("finalizers", ())),
        lacks_pods=lacks_pods(body),
        is_scaled_away=is_scaled_away(body),
        secrets=_secrets_of(body) if trouble != without_termination_message(trouble) else (),
        created=times.parse_time(created),
        changed=times.parse_time(last_written(metadata, created)),
    )


def outlives_deletion(answer: Json) -> bool:
    """Return whether the server's answer to a DELETE is of an object that is still there.

    If another client got there first, the answer is a draft that has no resourceVersion.
    """
    return "deletionTimestamp" in answer["metadata"] and "resourceVersion" in answer["metadata"]


def troubled_pod(pods: Mapping[str, Observed], *, has_failed: bool) -> str | None:
    """Return the name of the pod that best explains its workload's present state.

    Until the workload has failed, a pod that is being deleted or has been replaced does not.
    """
    live = [each.created for each in pods.values() if not each.finished and each.held_by is None]
    replaced_until = max(live, default=None)

    def is_current(pod: Observed) -> bool:
        is_replaced = pod.finished and replaced_until and pod.created <= replaced_until
        return pod.held_by is None and not is_replaced

    names = (name for name, pod in pods.items() if pod.trouble and (has_failed or is_current(pod)))
    return max(sorted(names), key=lambda name: pods[name].created, default=None)


def _secrets_of(pod: Json) -> tuple[str, ...]:
    """Return the Secrets that the pod's containers can read, which its pull secrets are not."""
    readable = pod | {"spec": pod["spec"] | {"imagePullSecrets": []}}
    return tuple(sorted({ref.name for ref in references_of(readable) if ref.kind == "Secret"}))


def looks_edited(entry: InventoryEntry, seen: Observed) -> bool:
    """Return whether someone has changed or recreated the object since we applied it.

    What KUDO applied has no record of its fields until a plan applies it again.
    """
    return bool(entry.fields) and (entry.fields, entry.uid) != (seen.authorship.fields, seen.uid)


def grace_ends(
    seen: Observed,
    same_kind: Sequence[Observed],
    workloads: Sequence[Observed],
    run_started: datetime | None,
) -> datetime:
    """Return when an object that has no status starts to count as healthy.

    kstatus counts an object without a status as current, and many kinds never get one. The grace is
    worked out from the objects' own timestamps, so a restart of the controller does not renew it.

    `same_kind` and `workloads` are its Instance's. The objects of one kind share a grace.
    """
    first = min(each.created for each in (seen, *same_kind) if each.health == UNREPORTED)
    start = first
    if run_started and first >= run_started:
        # One of these may be its controller, which can report only once it is up.
        start = max([first, *(each.changed for each in workloads if each.created < first + GRACE)])
    if any(each.health != UNREPORTED and each.held_by is None for each in same_kind):
        return max(start + LONG_GRACE, seen.created + GRACE)
    return start + GRACE
