"""What the typed loop holds for as long as this replica leads."""

from functools import partial

from kudo_py.controller.cache.reference_watches import ReferenceWatches
from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime.error_reports import ErrorReports
from kudo_py.controller.runtime.queue import DependencyIndex, Key, WorkQueue
from kudo_py.controller.typed.stores import Definitions, Elsewhere, Objects
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.claims import ClaimDecision
from kudo_py.engine.typed.definition import Definition
from kudo_py.engine.typed.mapping import Catalogue
from kudo_py.packages.typed_kind import kind_of

KINDS: Key = ("", "")
"""The queue's key for a look at all the kinds. An object's is its namespace, and `crd/name`."""

_WORKERS, _WORKERS_PER_NAMESPACE = 8, 4


class TypedController:
    def __init__(self, manager: Manager) -> None:
        self.manager = manager
        self.queue = WorkQueue(_WORKERS_PER_NAMESPACE, _WORKERS)
        self.errors = ErrorReports(manager.client, manager.events)
        self.dependents = DependencyIndex(self.queue)
        self.reference_watches = ReferenceWatches(manager.client, manager.liveness, self.dependents)
        self.definitions = Definitions(manager, self.wake_kinds)
        self.elsewhere = Elsewhere(manager, self.on_instance, self._wake_those_elsewhere)
        self.objects: dict[str, Objects] = {}
        """By the name of the CRD."""
        self.catalogue = Catalogue(manager.operator_versions.known, manager.tenancy.shared)
        self.knows_every_version = False
        self.rejected: dict[tuple[Key, str], ClaimDecision] = {}
        """What the API server said of a version's schema, by its key and content."""

    def wake_kinds(self) -> None:
        self.queue.add(KINDS)

    def wake_object(self, crd: str, key: Key) -> None:
        self.queue.add((key[0], f"{crd}/{key[1]}"))

    def on_instance(self, key: Key) -> None:
        for crd, objects in self.objects.items():
            if objects.get(key):
                self.wake_object(crd, key)

    def _wake_those_elsewhere(self) -> None:
        self.wake_kinds()
        here = set(self.manager.instances)
        for crd, objects in self.objects.items():
            for key in set(objects) - here:
                self.wake_object(crd, key)

    def on_version(self, key: Key, *states: ParsedVersion | None) -> None:
        self.dependents.notify(key[1])
        if any(each and each.spec.custom_resource for each in states):
            self.wake_kinds()

    def objects_of(self, definition: Definition) -> Objects:
        name, uid = definition.name, definition.uid
        if name in self.objects and self.objects[name].uid != uid:
            self.drop(name)
        if name not in self.objects:
            wake = partial(self.wake_object, name)
            self.objects[name] = Objects(
                self.manager, kind_of(definition), uid, wake, self.wake_kinds
            )
        return self.objects[name]

    def trust(self, definition: Definition) -> None:
        """Its schema has been looked over, so its objects can be read."""
        objects = self.objects_of(definition)
        if objects.generation != definition.generation:
            objects.generation = definition.generation
            for key in objects:
                self.wake_object(definition.name, key)

    def drop(self, crd: str) -> None:
        self.objects.pop(crd).stop()

    def stop(self) -> None:
        self.queue.close()
        self.reference_watches.stop()
        self.definitions.stop()
        self.elsewhere.stop()
        for crd in list(self.objects):
            self.drop(crd)
