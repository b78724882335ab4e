"""The controller's copies of PlanRuns, by the Instance that each names."""

from typing import NamedTuple

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.plan_run import PlanRun
from kudo_py.controller.cache.watches import Watch
from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.controller.runtime.queue import Key, WorkQueue
from kudo_py.engine.data import checkpoints
from kudo_py.engine.spec import oversize
from kudo_py.engine.triggers.retention import is_disposable, is_made_by_hand
from kudo_py.kube import Change, Client, Kind, Listed
from kudo_py.kube.watch import version_of

PLAN_RUNS = Kind.of(PlanRun)


class Filed(NamedTuple):
    plan_run: PlanRun
    version: int
    owners: list[Json]
    disposable: bool
    made_by_hand: bool
    instance_uid: str
    """From its checkpoint, for one that has no owner reference."""


class PlanRuns(Watch):
    """Fed by the watch and by the answers to our own writes, whichever comes first."""

    def __init__(
        self, client: Client, liveness: Liveness, queue: WorkQueue, namespace: str
    ) -> None:
        super().__init__(client, liveness, PLAN_RUNS, namespace)
        self._queue = queue
        self._filed: dict[Key, dict[str, Filed]] = {}
        self._deleted: set[str] = set()
        """UIDs that the watch has yet to report as deleted."""
        self.in_other_shards: set[Key] = set()
        """The Instances that another shard was found to hold, and whose deletion it will see."""

    def of(self, key: Key) -> list[Filed]:
        return list(self._filed.get(key, {}).values())

    def instances(self) -> list[Key]:
        return list(self._filed)

    def put(self, body: Json, *, wake: bool = False) -> None:
        plan_run = PlanRun.model_validate(oversize.plan_run(body))
        key, uid = _instance_of(plan_run), plan_run.metadata.uid
        earlier = self._filed.get(key, {}).get(uid)
        if uid in self._deleted or (earlier and earlier.version >= version_of(body)):
            return
        # Its annotations may hold a second copy of it, and what has ended is never written again.
        notes = plan_run.metadata.annotations
        needed = {name: notes[name] for name in notes.keys() & {well_known.CHECKPOINT}}
        plan_run = plan_run.replace(metadata=plan_run.metadata.replace(annotations=needed))
        if plan_run.has_ended:
            plan_run = plan_run.replace(status=plan_run.status.replace(phases=(), outputs={}))
        self._filed.setdefault(key, {})[uid] = Filed(
            plan_run,
            version_of(body),
            owners=body["metadata"].get("ownerReferences", []),
            disposable=is_disposable(body["metadata"]),
            made_by_hand=is_made_by_hand(body["metadata"]),
            instance_uid=checkpoints.instance_uid_of(plan_run.metadata),
        )
        if wake:
            self._queue.add(key)

    def discard(self, plan_run: PlanRun) -> None:
        """For one that a request has shown to be gone."""
        if self._remove(_instance_of(plan_run), plan_run.metadata.uid):
            self._deleted.add(plan_run.metadata.uid)

    def on_change(self, change: Change) -> None:
        if not change.deleted:
            self.put(change.body, wake=True)
            return
        metadata = change.body["metadata"]
        self._deleted.discard(metadata["uid"])
        self._remove((metadata["namespace"], change.body["spec"]["instance"]), metadata["uid"])

    def on_listed(self, listed: Listed) -> None:
        self._deleted &= listed.uids
        for key in self.instances():
            for uid, filed in list(self._filed[key].items()):
                if uid not in listed.uids and filed.version <= listed.version:
                    self._remove(key, uid)

    def on_lost(self) -> None:
        """What is filed stays: no look at an Instance goes ahead until a listing has succeeded."""

    def _remove(self, key: Key, uid: str) -> bool:
        if self._filed.get(key, {}).pop(uid, None) is None:
            return False
        if not self._filed[key]:
            del self._filed[key]
            self.in_other_shards.discard(key)
        self._queue.add(key)
        return True


def _instance_of(plan_run: PlanRun) -> Key:
    return plan_run.metadata.namespace, plan_run.spec.instance
