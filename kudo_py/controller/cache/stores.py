"""The stores of Instances and OperatorVersions, which kopf's watches feed."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import aclosing
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.controller.cache.informer import Store
from kudo_py.controller.runtime.queue import DependencyIndex, Key, WorkQueue
from kudo_py.engine.base import sharding
from kudo_py.engine.objects import authorship
from kudo_py.engine.scheduling.run_controls import ANNOTATIONS
from kudo_py.engine.spec import oversize
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.tenancy import Tenancy
from kudo_py.engine.status.conditions import secondary_conditions_of, state_of
from kudo_py.engine.status.instance_metrics import Sample, samples_of
from kudo_py.kube import Client, Kind, Listed, follow
from kudo_py.kube.kinds import is_name
from kudo_py.kube.watch import key_of, version_of
from kudo_py.tasks.registry import KINDS

INSTANCES = Kind.of(Instance)
OPERATOR_VERSIONS = Kind.of(OperatorVersion)

_TRIGGERS = ("uid", "generation", "deletionTimestamp", "finalizers")
_METADATA = (
    "name",
    "namespace",
    "resourceVersion",
    "creationTimestamp",
    "ownerReferences",
    *_TRIGGERS,
)
_ANNOTATIONS = (
    *ANNOTATIONS,
    well_known.HELM_RELEASE,
    *(
        well_known.ADOPT,
        well_known.REQUEST_PASSED_ON,
        well_known.EDITOR,
        well_known.CHECKPOINT,
        well_known.ACCEPT_LOSS,
    ),
    well_known.OWNER_KIND,
)
_MIN_MISSING_TO_PRUNE = 64
_LABELS = (well_known.SHARD_KEY, well_known.SHARD_HOLDER, well_known.VELERO_RESTORE)


class CachedInstance(NamedTuple):
    """What is kept of an Instance."""

    version: int
    generation: int
    annotations: Json | None
    triggers: int
    """A hash of the metadata whose change calls for a reconcile."""
    state: tuple[str, str]
    conditions: tuple[str, ...]
    samples: tuple[Sample, ...]
    text: str
    """The Instance as JSON, which takes a tenth of the memory that models would."""


class Instances:
    """The Instances that this shard holds. A change that is not of the status queues one."""

    def __init__(self, queue: WorkQueue, shard: str) -> None:
        self.store = Store(self._admit)
        self.store.subscribe(self._on_update)
        self.newcomers: set[Key] = set()
        """Those that have come from another shard with a run, and have not been reconciled yet."""
        self.leaving: set[Key] = set()
        """Those that are meant for another shard."""
        self._queue = queue
        self._shard = shard
        self._has_been_relisted = False

    def get(self, key: Key) -> Instance | None:
        cached = self.store.get(key)
        return Instance.model_validate_json(cached.text) if cached else None

    def __iter__(self) -> Iterator[Key]:
        return iter(list(self.store))

    def run_controls(self, key: Key) -> tuple[int, Json] | None:
        """Return its generation, and the annotations that control its run."""
        cached = self.store.get(key)
        return (cached.generation, cached.annotations or {}) if cached else None

    def put(self, body: Json) -> None:
        self.store.put(body)

    def remove(self, key: Key, version: int) -> None:
        self.store.remove(key, version)

    async def relist(self, client: Client, namespace: str) -> None:
        """Bring the store up to date, however far behind its watch may be."""
        await _relist(
            self.store, client, INSTANCES, namespace, sharding.holder_selector(self._shard)
        )
        self._has_been_relisted = True

    def _admit(self, body: Json) -> CachedInstance | None:
        """Return what to keep if this shard holds it, and record a move between shards."""
        key, labels = key_of(body), body["metadata"].get("labels", {})
        if sharding.holder_of(labels) != self._shard:
            return None
        if self._has_been_relisted and key not in self.store and "run" in body.get("status", {}):
            self.newcomers.add(key)
        if sharding.assigned_shard(labels) == self._shard:
            self.leaving.discard(key)
        else:
            self.leaving.add(key)
        return _cached_instance(body)

    def _on_update(self, key: Key, old: CachedInstance | None, new: CachedInstance | None) -> None:
        if new is None:
            self.newcomers.discard(key)
            self.leaving.discard(key)
        # A change of the status alone is the controller's own write.
        if old is None or new is None or old.triggers != new.triggers:
            self._queue.add(key)


def _cached_instance(body: Json) -> CachedInstance:
    whole, status = body["metadata"], body.get("status", {})
    metadata = _subset(whole, _METADATA)
    if annotations := _subset(whole.get("annotations", {}), _ANNOTATIONS):
        metadata["annotations"] = annotations
    if labels := _subset(whole.get("labels", {}), _LABELS):
        metadata["labels"] = labels
    state, is_observed = state_of(status), status.get("observedGeneration") == whole["generation"]
    if state[0] != "ready" or not is_observed:  # Only then can an edit be waiting to be recorded.
        metadata["managedFields"] = authorship.spec_entries(whole.get("managedFields", ()))
    spec = oversize.truncated_instance_spec(body.get("spec", {}), status)
    if oversize.is_truncated(spec):  # They name every parameter, and this spec will never run.
        metadata.pop("managedFields", None)
    slim = {"metadata": metadata, "spec": spec, "status": status}
    return CachedInstance(
        version_of(body),
        metadata["generation"],
        annotations or None,
        hash(str([metadata.get(name) for name in (*_TRIGGERS, "annotations", "labels")])),
        state,
        secondary_conditions_of(status),
        samples_of(slim),
        json.dumps(slim, separators=(",", ":")),
    )


def _subset(mapping: Json, names: tuple[str, ...]) -> Json:
    return {name: mapping[name] for name in names if name in mapping}


class OperatorVersions:
    """Every OperatorVersion, parsed. A change requeues the Instances that have read it."""

    def __init__(self, client: Client, dependents: DependencyIndex, tenancy: Tenancy) -> None:
        self.store: Store[ParsedVersion] = Store(
            lambda body: ParsedVersion(body, KINDS), version=lambda each: int(each.resource_version)
        )
        self.store.subscribe(self._on_update)
        self._tenancy = tenancy
        self._client = client
        self._dependents = dependents
        self._missing: set[Key] = set()
        """Those known not to exist, so that an Instance which waits for one makes no request."""
        self._prune_at = _MIN_MISSING_TO_PRUNE
        self._fetching: WeakValueDictionary[Key, asyncio.Lock] = WeakValueDictionary()

    async def get(self, key: Key, reader: Key) -> ParsedVersion | None:
        """Return the version if `reader` may use it, and requeue `reader` when it changes."""
        if not self._is_accessible(key, reader[0]):
            return None
        self._dependents.add(reader, (OPERATOR_VERSIONS, key))
        if not self._is_known(key):
            async with self._fetching.setdefault(key, asyncio.Lock()):
                await self._fetch(key)
        return self.store.get(key)

    async def peek(self, key: Key, namespace: str, *, fresh: bool) -> ParsedVersion | None:
        """Return the version without remembering the question, for an Instance not yet stored."""
        if not self._is_accessible(key, namespace):
            return None
        if not fresh:
            return self.store.get(key)
        body = await self._client.find(OPERATOR_VERSIONS.path(*key))
        return ParsedVersion(body, KINDS) if body else None

    def put(self, body: Json) -> None:
        self.store.put(body)

    def contents(self) -> set[tuple[str, str]]:
        """Return the namespace and the content digest of each."""
        return {(each.namespace, each.content) for each in self.store.values()}

    async def relist(self) -> None:
        """Bring the store up to date, however far behind its watch may be."""
        await _relist(self.store, self._client, OPERATOR_VERSIONS, self._tenancy.namespace)

    def _on_update(self, key: Key, _: ParsedVersion | None, new: ParsedVersion | None) -> None:
        if new:
            self._missing.discard(key)
        elif self._has_readers(key):
            self._mark_missing(key)
        self._dependents.notify((OPERATOR_VERSIONS, key))

    def _is_accessible(self, key: Key, namespace: str) -> bool:
        return all(map(is_name, key)) and self._tenancy.shares(key[0], namespace)

    def _is_known(self, key: Key) -> bool:
        return key in self.store or key in self._missing

    def _has_readers(self, key: Key) -> bool:
        return self._dependents.has_readers((OPERATOR_VERSIONS, key))

    async def _fetch(self, key: Key) -> None:
        """Ask the API server. The watch may be behind, so it cannot say that one is missing."""
        if not self._is_known(key):
            if body := await self._client.find(OPERATOR_VERSIONS.path(*key)):
                self.put(body)
            if key not in self.store:
                self._mark_missing(key)

    def _mark_missing(self, key: Key) -> None:
        """Remember that it is missing. Each time the set doubles, drop those that nobody reads."""
        if len(self._missing) >= self._prune_at:
            self._missing = set(filter(self._has_readers, self._missing))
            self._prune_at = max(2 * len(self._missing), _MIN_MISSING_TO_PRUNE)
        self._missing.add(key)


async def _relist(
    store: Store[Any], client: Client, kind: Kind, namespace: str, labels: str = ""
) -> None:
    async with aclosing(follow(client, kind, namespace, labels=labels)) as events:
        async for event in events:
            if isinstance(event, Listed):
                store.apply_listing(event)
                return
            store.apply(event)
