"""The typed controller's state, which lasts for as long as this replica is the leader."""

from functools import partial

from kudo_py.controller.cache.reference_watches import ReferenceWatches
from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime.error_reports import ErrorReports
from kudo_py.controller.runtime.queue import DependencyIndex, Key, WorkQueue
from kudo_py.controller.typed.stores import Definitions, Objects, OtherShards
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.definition import Definition
from kudo_py.engine.typed.mapping import Catalogue
from kudo_py.engine.typed.serving import ServingDecision
from kudo_py.packages.typed_kind import kind_of

KINDS: Key = ("", "")
"""The queue's key for reconciling all the kinds. An object's is its namespace, and `crd/name`."""

_WORKERS, _WORKERS_PER_NAMESPACE = 8, 4


class TypedController:
    """The queue and the informers of typed kinds, and which change queues which key."""

    def __init__(self, manager: Manager) -> None:
        self.manager = manager
        self.queue = WorkQueue(_WORKERS_PER_NAMESPACE, _WORKERS)
        self.errors = ErrorReports(manager.client, manager.events)
        self.dependents = DependencyIndex(self.queue)
        self.reference_watches = ReferenceWatches(manager.caches.watches, self.dependents)
        self.definitions = Definitions(manager.caches.watches, self.requeue_kinds)
        self.other_shards = OtherShards(
            manager.caches.watches, self._on_instance, self._requeue_for_other_shards
        )
        self.objects: dict[str, Objects] = {}
        """The informer of each typed kind, by the name of its CRD."""
        self.catalogue = Catalogue(manager.caches.operator_versions.store, manager.tenancy.shared)
        self.knows_every_version = False
        self.rejected: dict[tuple[Key, str], ServingDecision] = {}
        """What the API server said of a version's schema, by its key and content."""

    def start(self) -> None:
        self.manager.caches.instances.store.subscribe(self._on_instance)
        self.manager.caches.operator_versions.store.subscribe(self._on_version)
        self.requeue_kinds()

    def requeue_kinds(self) -> None:
        self.queue.add(KINDS)

    def requeue_object(self, crd: str, key: Key) -> None:
        self.queue.add((key[0], f"{crd}/{key[1]}"))

    def _on_instance(self, key: Key, *_: object) -> None:
        for crd, objects in self.objects.items():
            if key in objects.store:
                self.requeue_object(crd, key)

    def _requeue_for_other_shards(self) -> None:
        self.requeue_kinds()
        here = set(self.manager.caches.instances)
        for crd, objects in self.objects.items():
            for key in set(objects.store) - here:
                self.requeue_object(crd, key)

    def _on_version(self, key: Key, old: ParsedVersion | None, new: ParsedVersion | None) -> None:
        if old and not (new and new.content == old.content):
            self.rejected.pop((key, old.content), None)
        self.dependents.notify(key[1])
        if any(each and each.spec.custom_resource for each in (old, new)):
            self.requeue_kinds()

    def objects_of(self, definition: Definition) -> Objects:
        """Return the informer of a CRD's objects, which is new if the CRD was created again."""
        name, uid = definition.name, definition.uid
        if name in self.objects and self.objects[name].uid != uid:
            self.drop(name)
        if name not in self.objects:
            requeue = partial(self.requeue_object, name)
            self.objects[name] = Objects(
                self.manager.caches.watches, kind_of(definition), uid, requeue, self.requeue_kinds
            )
        return self.objects[name]

    def trust(self, definition: Definition) -> None:
        """Record that the CRD's schema has been checked, so that its objects can be reconciled."""
        objects = self.objects_of(definition)
        if objects.generation != definition.generation:
            objects.generation = definition.generation
            for key in objects.store:
                self.requeue_object(definition.name, key)

    def drop(self, crd: str) -> None:
        self.objects.pop(crd).stop()

    def stop(self) -> None:
        self.manager.caches.instances.store.unsubscribe(self._on_instance)
        self.manager.caches.operator_versions.store.unsubscribe(self._on_version)
        self.queue.close()
        self.reference_watches.stop()
        self.definitions.stop()
        self.other_shards.stop()
        for crd in list(self.objects):
            self.drop(crd)
