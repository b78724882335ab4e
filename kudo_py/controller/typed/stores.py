"""The controller's copies of the typed kinds' CRDs, and of their objects."""

import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.status import Condition
from kudo_py.controller.cache.stores import INSTANCES, key_of
from kudo_py.controller.cache.watches import Watch
from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime.queue import Key
from kudo_py.engine.base.canonical import canonical, digest_of
from kudo_py.engine.typed import stored_defaults
from kudo_py.engine.typed.definition import Definition
from kudo_py.engine.typed.mapping import TypedObject
from kudo_py.kube import Change, Kind, Listed
from kudo_py.kube.kinds import CRD
from kudo_py.kube.watch import version_of
from kudo_py.packages.typed_kind import is_typed_crd

_METADATA = (
    *("name", "namespace", "uid", "resourceVersion", "generation"),
    *("deletionTimestamp", "finalizers"),
)
_ANNOTATIONS = (well_known.CHECKPOINT, well_known.IGNORED_DEFAULTS)
_LABELS = (well_known.SHARD_KEY, well_known.VELERO_RESTORE)


class Definitions(Watch):
    """Fed by the watch and by the answers to our own writes, whichever comes first."""

    def __init__(self, manager: Manager, wake: Callable[[], None]) -> None:
        super().__init__(manager.client, manager.liveness, CRD, labels=well_known.KIND_OF)
        self.known: dict[str, Definition] = {}
        self._wake = wake
        self._versions: dict[str, int] = {}

    def on_change(self, change: Change) -> None:
        name, version = change.body["metadata"]["name"], version_of(change.body)
        if version > self._versions.get(name, 0) or change.deleted:
            self._versions[name] = version
            self.known.pop(name, None)
            if is_typed_crd(change.body) and not change.deleted:
                self.known[name] = Definition(change.body)
            self._wake()

    def on_listed(self, listed: Listed) -> None:
        for name, each in list(self.known.items()):
            is_gone = each.uid not in listed.uids
            if is_gone and self._versions[name] <= listed.version:
                del self.known[name]
                self._wake()

    def on_lost(self) -> None:
        self._wake()


class Elsewhere(Watch):
    """Tells when an Instance of another shard changes. It keeps no copy: the look reads one."""

    def __init__(
        self, manager: Manager, wake: Callable[[Key], None], wake_all: Callable[[], None]
    ) -> None:
        labels = well_known.SHARD_HOLDER
        super().__init__(
            manager.client, manager.liveness, INSTANCES, labels=labels, metadata_only=True
        )
        self._wake, self._wake_all = wake, wake_all

    def on_change(self, change: Change) -> None:
        self._wake(key_of(change.body))

    def on_listed(self, listed: Listed) -> None:
        self._wake_all()

    def on_lost(self) -> None:
        self._wake_all()


class CachedObject(NamedTuple):
    version: int
    text: str
    """All but the status, as JSON, which takes far less memory than models would."""
    status: str
    """A digest."""

    @classmethod
    def of(cls, body: Json) -> "CachedObject":
        status = body.get("status", {})
        notes, labels = (body["metadata"].get(key, {}) for key in ("annotations", "labels"))
        slim = {
            "kind": body["kind"],
            "metadata": {key: body["metadata"][key] for key in _METADATA if key in body["metadata"]}
            | {"labels": {key: labels[key] for key in _LABELS if key in labels}}
            | {"annotations": {key: notes[key] for key in _ANNOTATIONS if key in notes}},
            "defaults": list(stored_defaults.find_defaults(body)),
            "spec": body.get("spec", {}),
            "conditions": status.get("conditions", []),
        }
        return cls(version_of(body), canonical(slim), digest_of(status))

    def read(self) -> tuple[TypedObject, list[Condition]]:
        slim = json.loads(self.text)
        typed = TypedObject.of(slim, stored_defaults.StoredDefaults(*slim["defaults"]))
        return typed, list(map(Condition.model_validate, slim["conditions"]))

    def spec(self) -> Json:
        spec: Json = json.loads(self.text)["spec"]
        return spec


class Objects(Watch):
    """Of one kind. `wake` is told which has changed, and `wake_kind` of a change in any spec."""

    def __init__(
        self,
        manager: Manager,
        kind: Kind,
        uid: str,
        wake: Callable[[Key], None],
        wake_kind: Callable[[], None],
    ) -> None:
        super().__init__(manager.client, manager.liveness, kind)
        self.uid = uid
        """Of the CRD."""
        self.generation = 0
        """That of the CRD when its schema was last known to be ours."""
        self._wake, self._wake_kind = wake, wake_kind
        self._records: dict[Key, CachedObject] = {}

    def __iter__(self) -> Iterator[Key]:
        return iter(list(self._records))

    def __len__(self) -> int:
        return len(self._records)

    def get(self, key: Key) -> CachedObject | None:
        return self._records.get(key)

    def specs(self) -> dict[str, Json]:
        return {"/".join(key): record.spec() for key, record in self._records.items()}

    def update(self, body: Json) -> CachedObject:
        """From the answer to a request, which must not bring back what the watch saw deleted."""
        key, record = key_of(body), CachedObject.of(body)
        if (earlier := self._records.get(key)) and earlier.version <= record.version:
            self._records[key] = record
            if earlier.spec() != record.spec():
                self._wake(key)
                self._wake_kind()
        return record

    def on_change(self, change: Change) -> None:
        key = key_of(change.body)
        earlier = self._records.get(key)
        if change.deleted:
            self._remove(key)
        elif earlier is None:
            self._records[key] = CachedObject.of(change.body)
            self._wake(key)
            self._wake_kind()
        elif earlier.version < version_of(change.body):
            self.update(change.body)
            self._wake(key)

    def on_listed(self, listed: Listed) -> None:
        for key, record in list(self._records.items()):
            if record.read()[0].metadata.uid not in listed.uids:
                self._remove(key)

    def on_lost(self) -> None:
        self._wake_kind()

    def _remove(self, key: Key) -> None:
        self._records.pop(key, None)
        self._wake(key)
        self._wake_kind()
