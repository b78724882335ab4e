"""The controller's copies of the typed kinds' CRDs, and of their objects."""

from collections.abc import Callable
from typing import NamedTuple

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.status import Condition
from kudo_py.controller.cache.informer import Informer, Store
from kudo_py.controller.cache.stores import INSTANCES
from kudo_py.controller.cache.watches import Selector, WatchHandler, WatchPool
from kudo_py.controller.runtime.queue import Key
from kudo_py.decoding import decode
from kudo_py.engine.base.canonical import canonical, digest_of
from kudo_py.engine.typed import stored_defaults
from kudo_py.engine.typed.definition import Definition
from kudo_py.engine.typed.mapping import TypedObject
from kudo_py.kube import Change, Kind, Listed
from kudo_py.kube.kinds import CRD
from kudo_py.kube.watch import key_of, version_of
from kudo_py.packages.typed_kind import is_typed_crd

_METADATA = (
    *("name", "namespace", "uid", "resourceVersion", "generation"),
    *("deletionTimestamp", "finalizers"),
)
_ANNOTATIONS = (well_known.CHECKPOINT, well_known.IGNORED_DEFAULTS)
_LABELS = (well_known.SHARD_KEY, well_known.VELERO_RESTORE)


class Definitions(Informer[Definition]):
    """The CRDs of typed kinds. `requeue` is called at each change."""

    def __init__(self, pool: WatchPool, requeue: Callable[[], None]) -> None:
        store = Store(
            lambda body: Definition(body) if is_typed_crd(body) else None,
            version=lambda each: version_of(each.body),
        )
        super().__init__(pool, Selector(CRD, labels=well_known.KIND_OF), store)
        store.subscribe(lambda *_: requeue())
        self._requeue = requeue

    def get(self, name: str) -> Definition | None:
        return self.store.get(("", name))

    def by_name(self) -> dict[str, Definition]:
        return {name: each for (_, name), each in self.store.items()}

    def on_lost(self) -> None:
        self._requeue()


class OtherShards(WatchHandler):
    """Reports changes of other shards' Instances. It keeps no copy: the reconcile reads one."""

    def __init__(
        self, pool: WatchPool, requeue: Callable[[Key], None], requeue_all: Callable[[], None]
    ) -> None:
        selector = Selector(INSTANCES, labels=well_known.SHARD_HOLDER, metadata_only=True)
        super().__init__(pool, selector)
        self._requeue, self._requeue_all = requeue, requeue_all

    def on_change(self, change: Change) -> None:
        self._requeue(key_of(change.body))

    def on_listed(self, listed: Listed) -> None:
        self._requeue_all()

    def on_lost(self) -> None:
        self._requeue_all()


class CachedObject(NamedTuple):
    """What is kept of a typed object."""

    version: int
    text: str
    """All but the status, as JSON, which takes far less memory than models would."""
    status: str
    """A digest."""

    @classmethod
    def from_body(cls, body: Json) -> "CachedObject":
        status = body.get("status", {})
        annotations, labels = (body["metadata"].get(key, {}) for key in ("annotations", "labels"))
        slim = {
            "kind": body["kind"],
            "metadata": {key: body["metadata"][key] for key in _METADATA if key in body["metadata"]}
            | {"labels": {key: labels[key] for key in _LABELS if key in labels}}
            | {
                "annotations": {key: annotations[key] for key in _ANNOTATIONS if key in annotations}
            },
            "defaults": list(stored_defaults.find_defaults(body)),
            "spec": body.get("spec", {}),
            "conditions": status.get("conditions", []),
        }
        return cls(version_of(body), canonical(slim), digest_of(status))

    def read(self) -> tuple[TypedObject, list[Condition]]:
        slim = decode(self.text)
        typed = TypedObject.parse(slim, stored_defaults.StoredDefaults(*slim["defaults"]))
        return typed, list(map(Condition.model_validate, slim["conditions"]))

    def spec(self) -> Json:
        spec: Json = decode(self.text)["spec"]
        return spec


class Objects(Informer[CachedObject]):
    """The objects of one typed kind.

    `requeue` is told which has changed, and `requeue_kinds` of a change in any spec.
    """

    def __init__(
        self,
        pool: WatchPool,
        kind: Kind,
        uid: str,
        requeue: Callable[[Key], None],
        requeue_kinds: Callable[[], None],
    ) -> None:
        super().__init__(pool, Selector(kind), Store(CachedObject.from_body))
        self.store.subscribe(self._on_update)
        self.uid = uid
        """The UID of the CRD."""
        self.generation = 0
        """The generation of the CRD when its schema was last known to be ours."""
        self._requeue, self._requeue_kinds = requeue, requeue_kinds

    def specs(self) -> dict[str, Json]:
        return {"/".join(key): cached.spec() for key, cached in self.store.items()}

    def update(self, body: Json) -> CachedObject:
        """Store the response to a request, unless the watch does not have the object."""
        key, cached = key_of(body), CachedObject.from_body(body)
        if key in self.store:
            # Read through a new schema, the same version can have another spec.
            self.store.offer(key, cached, or_same_version=True)
        return cached

    def on_change(self, change: Change) -> None:
        # A response may have stored an object that replaced the deleted one, and queued nothing.
        if self.store.apply(change) or change.deleted:
            self._requeue(key_of(change.body))

    def on_lost(self) -> None:
        self._requeue_kinds()

    def _on_update(self, key: Key, old: CachedObject | None, new: CachedObject | None) -> None:
        if old is None or new is None or old.spec() != new.spec():
            self._requeue(key)
            self._requeue_kinds()
