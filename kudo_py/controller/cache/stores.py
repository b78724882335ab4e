"""The controller's copies of Instances and OperatorVersions."""

import asyncio
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import aclosing
from typing import NamedTuple
from weakref import WeakValueDictionary

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.controller.runtime.queue import DependencyIndex, Key, WorkQueue
from kudo_py.engine.base import sharding
from kudo_py.engine.objects import editors
from kudo_py.engine.spec import oversize
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.tenancy import Tenancy
from kudo_py.engine.status.conditions import asides_of, state_of
from kudo_py.engine.triggers.run_controls import ANNOTATIONS
from kudo_py.kube import Client, Kind, Listed, follow
from kudo_py.kube.kinds import is_name
from kudo_py.kube.watch import version_of

INSTANCES = Kind.of(Instance)
OPERATOR_VERSIONS = Kind.of(OperatorVersion)

_DIRECTIVES = ("uid", "generation", "deletionTimestamp", "finalizers")
_METADATA = (
    "name",
    "namespace",
    "resourceVersion",
    "creationTimestamp",
    "ownerReferences",
    *_DIRECTIVES,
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
_LABELS = (well_known.SHARD_KEY, well_known.SHARD_HOLDER, well_known.VELERO_RESTORE)


def key_of(body: Json) -> Key:
    return body["metadata"]["namespace"], body["metadata"]["name"]


class _Record(NamedTuple):
    version: int
    generation: int
    annotations: Json | None
    directives: int
    state: tuple[str, str]
    asides: tuple[str, ...]
    text: str
    """As JSON it takes a tenth of the memory that models would."""


class Instances:
    """Those that this shard holds. Fed by the watch and by the answers to our own writes,
    whichever comes first."""

    def __init__(self, queue: WorkQueue, shard: str) -> None:
        self._queue = queue
        self._shard = shard
        self._listed_at = 0
        self._left_at: dict[Key, int] = {}
        """The version at which each went to another shard, until the watch has told of that."""
        self.newcomers: set[Key] = set()
        """Those that have come from another shard with a past, and have had no look yet."""
        self.leaving: set[Key] = set()
        """Those that are meant for another shard."""
        self._records: dict[Key, _Record] = {}
        self.on_change: Callable[[Key], None] = lambda key: None

    def get(self, key: Key) -> Instance | None:
        record = self._records.get(key)
        return Instance.model_validate_json(record.text) if record else None

    def __iter__(self) -> Iterator[Key]:
        return iter(list(self._records))

    def states(self) -> Iterator[tuple[Key, tuple[str, str]]]:
        return ((key, record.state) for key, record in self._records.items())

    def asides(self) -> Iterator[str]:
        return (each for record in self._records.values() for each in record.asides)

    def directives(self, key: Key) -> tuple[int, Json] | None:
        """Its generation, and the annotations that speak to its run."""
        record = self._records.get(key)
        return (record.generation, record.annotations or {}) if record else None

    def listed(self, version: int) -> None:
        """What a listing at that version lacked must not come back through a late event."""
        self._listed_at = version
        self._left_at = {key: left for key, left in self._left_at.items() if left > version}

    def put(self, body: Json) -> None:
        key, version = key_of(body), version_of(body)
        earlier = self._records.get(key)
        if version <= (earlier.version if earlier else self._left_at.get(key, self._listed_at)):
            return
        labels = body["metadata"].get("labels", {})
        if sharding.holder_of(labels) != self._shard:
            if earlier:
                self.remove(key, version)
                self._left_at[key] = version
            return
        metadata = {name: body["metadata"][name] for name in _METADATA if name in body["metadata"]}
        annotations = body["metadata"].get("annotations", {})
        if said := {name: annotations[name] for name in _ANNOTATIONS if name in annotations}:
            metadata["annotations"] = said
        if placed := {name: labels[name] for name in _LABELS if name in labels}:
            metadata["labels"] = placed
        status = body.get("status", {})
        if earlier is None and self._listed_at and "run" in status:
            self.newcomers.add(key)
        if sharding.meant_for(labels) == self._shard:
            self.leaving.discard(key)
        else:
            self.leaving.add(key)
        state, is_observed = (
            state_of(status),
            status.get("observedGeneration") == metadata["generation"],
        )
        if state[0] != "ready" or not is_observed:  # Only then can an edit be waiting to be noted.
            metadata["managedFields"] = editors.of_spec(body["metadata"].get("managedFields", ()))
        spec = oversize.instance_spec(body.get("spec", {}), status)
        if oversize.is_cut(spec):  # They name every parameter, and this spec will never run.
            metadata.pop("managedFields", None)
        slim = {"metadata": metadata, "spec": spec, "status": status}
        directives = hash(
            str([metadata.get(name) for name in (*_DIRECTIVES, "annotations", "labels")])
        )
        text = json.dumps(slim, separators=(",", ":"))
        self._records[key] = _Record(
            version,
            metadata["generation"],
            said or None,
            directives,
            state,
            asides_of(status),
            text,
        )
        # A change of status alone is our own doing.
        if earlier is None or earlier.directives != directives:
            self._queue.add(key)
        self.on_change(key)

    def remove(self, key: Key, version: int) -> None:
        """Unless it has been created again since that version."""
        if self._left_at.get(key, version) <= version:
            self._left_at.pop(key, None)
        if key in self._records and self._records[key].version <= version:
            del self._records[key]
            self.newcomers.discard(key)
            self.leaving.discard(key)
            self._queue.add(key)
            self.on_change(key)


class OperatorVersions:
    def __init__(self, client: Client, dependents: DependencyIndex, tenancy: Tenancy) -> None:
        self._tenancy = tenancy
        self._client = client
        self._dependents = dependents
        self._known: dict[Key, ParsedVersion | None] = {}
        self._versions: dict[Key, int] = {}
        self._asking: WeakValueDictionary[Key, asyncio.Lock] = WeakValueDictionary()
        self.known: Mapping[Key, ParsedVersion | None] = self._known
        self.on_change: Callable[[Key, ParsedVersion | None, ParsedVersion | None], None] = (
            lambda *_: None
        )

    async def get(self, key: Key, reader: Key) -> ParsedVersion | None:
        if not self._is_within_reach(key, reader[0]):
            return None
        self._dependents.note(reader, (OPERATOR_VERSIONS, key))
        if key not in self._known:
            async with self._asking.setdefault(key, asyncio.Lock()):
                await self._ask(key)
        return self._known.get(key)

    async def peek(self, key: Key, namespace: str, *, fresh: bool) -> ParsedVersion | None:
        """For an Instance that may never exist, so nothing is remembered of the question."""
        if not self._is_within_reach(key, namespace):
            return None
        if not fresh:
            return self._known.get(key)
        body = await self._client.find(OPERATOR_VERSIONS.path(*key))
        return ParsedVersion(body) if body else None

    def __iter__(self) -> Iterator[Key]:
        return iter(list(self._versions))

    def put(self, body: Json) -> None:
        if version_of(body) > self._versions.get(key_of(body), 0):
            self._set(key_of(body), version_of(body), ParsedVersion(body))

    def remove(self, key: Key, version: int) -> None:
        if version >= self._versions.get(key, 0):
            self._set(key, version, None)

    def _set(self, key: Key, version: int, parsed_version: ParsedVersion | None) -> None:
        self.on_change(key, self._known.get(key), parsed_version)
        self._versions[key], self._known[key] = version, parsed_version
        self._dependents.notify((OPERATOR_VERSIONS, key))

    def contents(self) -> set[tuple[str, str]]:
        """The namespace and content of each."""
        return {(each.namespace, each.content) for each in self._known.values() if each}

    def _is_within_reach(self, key: Key, namespace: str) -> bool:
        return all(map(is_name, key)) and self._tenancy.shares(key[0], namespace)

    async def _ask(self, key: Key) -> None:
        """The watch may be behind, so it cannot say that something is missing."""
        if key not in self._known:
            if body := await self._client.find(OPERATOR_VERSIONS.path(*key)):
                self.put(body)
            self._known.setdefault(key, None)


async def refresh(
    store: Instances | OperatorVersions,
    client: Client,
    kind: Kind,
    namespace: str,
    labels: str = "",
) -> None:
    """Brings a store up to the present, however far behind its watch may be."""
    listed: set[Key] = set()
    async with aclosing(follow(client, kind, namespace, labels=labels)) as events:
        async for event in events:
            if isinstance(event, Listed):
                for key in set(store) - listed:
                    store.remove(key, event.version)
                if isinstance(store, Instances):
                    store.listed(event.version)
                return
            store.put(event.body)
            listed.add(key_of(event.body))
