"""What the typed loop holds for as long as this replica leads."""

from functools import partial

from kudo_py.controller.error_reports import ErrorReports
from kudo_py.controller.lookouts import Lookouts
from kudo_py.controller.queue import Interests, Key, WorkQueue
from kudo_py.controller.typed.stores import Definitions, Elsewhere, Objects
from kudo_py.controller.world import World
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.typed.claims import Verdict
from kudo_py.engine.typed.definition import Definition
from kudo_py.engine.typed.mapping import Catalogue
from kudo_py.packages.kinds import kind_of

KINDS: Key = ("", "")
"""The queue's key for a look at all the kinds. An object's is its namespace, and `crd/name`."""

_WORKERS, _WORKERS_PER_NAMESPACE = 8, 4


class Desk:
    def __init__(self, world: World) -> None:
        self.world = world
        self.queue = WorkQueue(_WORKERS_PER_NAMESPACE, _WORKERS)
        self.errors = ErrorReports(world.client, world.events)
        self.interests = Interests(self.queue)
        self.lookouts = Lookouts(world.client, world.vitals, self.interests)
        self.definitions = Definitions(world, self.wake_kinds)
        self.elsewhere = Elsewhere(world, self.on_instance, self._wake_those_elsewhere)
        self.objects: dict[str, Objects] = {}
        """By the name of the CRD."""
        self.catalogue = Catalogue(world.blueprints.known, world.tenancy.shared)
        self.knows_every_version = False
        self.rejected: dict[tuple[Key, str], Verdict] = {}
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
        here = set(self.world.instances)
        for crd, objects in self.objects.items():
            for key in set(objects) - here:
                self.wake_object(crd, key)

    def on_version(self, key: Key, *states: Blueprint | None) -> None:
        self.interests.notify(key[1])
        if any(each and each.spec.custom_resource for each in states):
            self.wake_kinds()

    def objects_of(self, definition: Definition) -> Objects:
        name, uid = definition.name, definition.uid
        if name in self.objects and self.objects[name].uid != uid:
            self.drop(name)
        if name not in self.objects:
            wake = partial(self.wake_object, name)
            self.objects[name] = Objects(
                self.world, kind_of(definition), uid, wake, self.wake_kinds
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
        self.lookouts.stop()
        self.definitions.stop()
        self.elsewhere.stop()
        for crd in list(self.objects):
            self.drop(crd)
