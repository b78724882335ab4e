"""The controller's copies of PlanRuns, by the Instance that each names."""

from typing import NamedTuple

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.plan_run import PlanRun
from kudo_py.controller.cache.informer import Informer, Store
from kudo_py.controller.cache.watches import Selector, WatchPool
from kudo_py.controller.runtime.queue import Key, WorkQueue
from kudo_py.engine.data import checkpoints
from kudo_py.engine.runs.step_progress.calls import caller_of
from kudo_py.engine.scheduling.retention import is_disposable, is_made_by_hand
from kudo_py.engine.spec import oversize
from kudo_py.kube import Change, Kind, Listed
from kudo_py.kube.watch import key_of, version_of

PLAN_RUNS = Kind.of(PlanRun)


class CachedPlanRun(NamedTuple):
    """What is kept of a PlanRun."""

    plan_run: PlanRun
    version: int
    owners: list[Json]
    disposable: bool
    made_by_hand: bool
    instance_uid: str
    """The Instance's uid from the checkpoint, for a PlanRun that has no owner reference."""


class PlanRuns(Informer[CachedPlanRun]):
    """Every PlanRun. A change by anyone but the controller queues the Instance that it names."""

    def __init__(self, pool: WatchPool, queue: WorkQueue, namespace: str) -> None:
        store = Store(self._slim, index=lambda _, cached: _instance_of(cached.plan_run))
        super().__init__(pool, Selector(PLAN_RUNS, namespace), store)
        store.subscribe(self._on_update)
        self._queue = queue
        self._deleted: set[str] = set()
        """UIDs that the watch has yet to report as deleted. A deletion's version is not known, so
        a tombstone would let a later version of the object back in."""
        self._by_caller: dict[Key, dict[str, PlanRun]] = {}
        self.in_other_shards: set[Key] = set()
        """The Instances that another shard was found to hold, and whose deletion it will see."""

    def for_instance(self, key: Key) -> list[CachedPlanRun]:
        """Return those that name this Instance."""
        return list(self.store.indexed(key).values())

    def instances(self) -> list[Key]:
        """Return the Instances that any PlanRun names, as its own or as its caller."""
        named = (_instance_of(each.plan_run) for each in self.store.values())
        return list(dict.fromkeys((*named, *self._by_caller)))

    def awaited_by(self, key: Key) -> list[PlanRun]:
        """Return those whose label says that a `RunPlan` task of this Instance waits for them."""
        return list(self._by_caller.get(key, {}).values())

    def put(self, body: Json) -> None:
        """Store the response to a request, without queueing the Instance."""
        self.store.put(body)

    def discard(self, plan_run: PlanRun) -> None:
        """Remove one that a request has shown to be gone."""
        metadata = plan_run.metadata
        cached = self.store.get(key := (metadata.namespace, metadata.name))
        if cached and cached.plan_run.metadata.uid == metadata.uid:
            self.store.remove(key, cached.version)
            self._deleted.add(metadata.uid)

    def on_change(self, change: Change) -> None:
        if change.deleted:
            self._deleted.discard(change.body["metadata"]["uid"])
        if self.store.apply(change) and (cached := self.store.get(key_of(change.body))):
            self._queue.add(_instance_of(cached.plan_run))

    def on_listed(self, listed: Listed) -> None:
        self._deleted &= listed.uids
        super().on_listed(listed)

    def on_lost(self) -> None:
        """Keep the store: no reconcile goes ahead until a listing has succeeded."""

    def _slim(self, body: Json) -> CachedPlanRun | None:
        if body["metadata"]["uid"] in self._deleted:
            return None
        plan_run = PlanRun.model_validate(oversize.truncated_plan_run(body))
        # Its annotations may hold a second copy of it, and what has ended is never written again.
        annotations = plan_run.metadata.annotations
        needed = {name: annotations[name] for name in annotations.keys() & {well_known.CHECKPOINT}}
        plan_run = plan_run.replace(metadata=plan_run.metadata.replace(annotations=needed))
        if plan_run.has_ended:
            plan_run = plan_run.replace(status=plan_run.status.replace(phases=(), outputs={}))
        return CachedPlanRun(
            plan_run,
            version_of(body),
            owners=body["metadata"].get("ownerReferences", []),
            disposable=is_disposable(body["metadata"]),
            made_by_hand=is_made_by_hand(body["metadata"]),
            instance_uid=checkpoints.instance_uid_of(plan_run.metadata),
        )

    def _on_update(self, key: Key, old: CachedPlanRun | None, new: CachedPlanRun | None) -> None:
        """Queue the Instance of a PlanRun that is gone, or replaced by another of its name."""
        self._index_by_caller(key, old, new)
        if old and (new is None or new.plan_run.metadata.uid != old.plan_run.metadata.uid):
            instance = _instance_of(old.plan_run)
            if not self.store.indexed(instance):
                self.in_other_shards.discard(instance)
            self._queue.add(instance)

    def _index_by_caller(
        self, key: Key, old: CachedPlanRun | None, new: CachedPlanRun | None
    ) -> None:
        namespace, name = key
        was = caller_of(old.plan_run) if old else ""
        if was:
            del self._by_caller[namespace, was][name]
            if not self._by_caller[namespace, was]:
                del self._by_caller[namespace, was]
        if new and (caller := caller_of(new.plan_run)):
            self._by_caller.setdefault((namespace, caller), {})[name] = new.plan_run
            if caller != was:  # It may have stopped waiting before the watch told of this.
                self._queue.add((namespace, caller))


def _instance_of(plan_run: PlanRun) -> Key:
    return plan_run.metadata.namespace, plan_run.spec.instance
