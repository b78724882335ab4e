"""The little that is remembered of an object in the cluster. None of its data is."""

from dataclasses import dataclass, field

from kudo_py.api import marks
from kudo_py.api.base import Json
from kudo_py.engine import health, storage
from kudo_py.engine.authorship import Authorship, authorship_of
from kudo_py.engine.ownership import Claim, claim_of
from kudo_py.engine.pods import canaries_of, pod_trouble, revision_of, workload_of
from kudo_py.engine.rollouts import Rollout, rollout_of

_NONE = range(0)


@dataclass(frozen=True, slots=True)
class Observed:
    """Two are equal when the difference gives an Instance no reason to look again."""

    uid: str
    version: int = field(compare=False)
    claim: Claim
    run: str = field(compare=False)
    written_by_kudo: bool = field(compare=False)
    health: health.Health
    finished: bool
    storage_class: str
    held_by: tuple[str, ...] | None
    """The finalizers that delay its deletion; None unless it is being deleted."""
    workload: tuple[str, str] | None
    """For a pod, the kind and name of the workload that made it."""
    trouble: str
    """For a pod, why it is not running."""
    revision: str
    canaries: range
    """For a StatefulSet with a partition, the pods that must have its revision."""
    authorship: Authorship
    gone: bool = False
    rollout: Rollout | None = None
    awaits_reading: bool = False
    """For a Job, whether it ends only when told that its output files have been read."""
    volume: storage.Volume | None = None
    claims: tuple[str, ...] = ()
    """For a pod or a StatefulSet, the names of its PersistentVolumeClaims."""
    checkpoint: str = ""
    """For a child Instance or a claim, the annotation."""

    @property
    def lingering(self) -> str:
        """Why an object that has been deleted is still there."""
        if not self.held_by:
            return "it is being deleted"
        return f"its deletion waits for the finalizer {', '.join(self.held_by)}"


def observe(body: Json, *, reports_status: bool = False, gone: bool = False) -> Observed:
    metadata = body["metadata"]
    deleting = "deletionTimestamp" in metadata
    kind, notes = health.group_kind(body), metadata.get("annotations", {})
    is_pod, is_set = kind == ("", "Pod"), kind == storage.STATEFUL_SET
    return Observed(
        uid=metadata["uid"],
        version=int(metadata["resourceVersion"]),
        claim=claim_of(body),
        run=notes.get(marks.RUN, ""),
        written_by_kudo=marks.LAST_APPLIED in notes,
        health=health.health_of(body, reports_status=reports_status),
        finished=health.has_finished(body),
        storage_class=health.unclaimed_storage_class(body),
        held_by=tuple(metadata.get("finalizers", ())) if deleting else None,
        workload=workload_of(body) if is_pod else None,
        trouble=pod_trouble(body["status"]) if is_pod else "",
        revision=revision_of(body) if is_pod or is_set else "",
        canaries=canaries_of(body) if is_set else _NONE,
        authorship=authorship_of(body),
        gone=gone,
        rollout=rollout_of(body) if is_set else None,
        awaits_reading=marks.AWAITS_READING in notes,
        volume=storage.volume_of(body) if kind == storage.CLAIM else None,
        claims=storage.claims_of(kind, body) if is_pod or is_set else (),
        checkpoint=notes.get(marks.CHECKPOINT, ""),
    )
