"""An Instance's status as one reconcile works on it, and when that gets written."""

import asyncio
from collections.abc import Iterable
from functools import partial

from kudo_py.api import marks
from kudo_py.api.base import Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.progress import ObjectRef
from kudo_py.api.status import READY, InventoryEntry
from kudo_py.controller import anchor, inventory
from kudo_py.controller.access import Access
from kudo_py.controller.clock import now
from kudo_py.controller.world import World
from kudo_py.controller.writer import Writer
from kudo_py.engine import runs
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.conditions import summarise
from kudo_py.engine.conversion import converted
from kudo_py.engine.deletion import needs_finalizer
from kudo_py.engine.events import Event, events_between
from kudo_py.engine.outcome import Retry
from kudo_py.engine.target import Obstacle, Target
from kudo_py.render import Manifest
from kudo_py.tasks.rendering import Rendering, ref_of


class Journal:
    def __init__(self, world: World, instance: Instance, blueprint: Blueprint | None) -> None:
        self.key = instance.metadata.namespace, instance.metadata.name
        self.world = world
        self.cluster = Access(world, instance)
        self.writer = Writer(world, instance)
        self.status = instance.status
        """Its inventory is as last saved; `inventory` has the current one."""
        self.inventory = {entry.key: entry for entry in instance.status.inventory}
        self.obstacle: Obstacle | None = None
        self.setbacks: list[Retry] = []
        """Faults outside any step, after which no watch will call for another look."""
        self._as_read = instance
        self.blueprint = blueprint
        self._writing = asyncio.Lock()

    @property
    def metadata(self) -> Metadata:
        return self._as_read.metadata

    @property
    def instance(self) -> Instance:
        status = self.status.but(inventory=tuple(self.inventory.values()))
        return self._as_read.but(status=status)

    @property
    def is_overtaken(self) -> bool:
        """Whether there is a newer spec, for which no further step of the old one should start."""
        return self.world.instances.generation(self.key) != self.metadata.generation

    def note(self, entry: InventoryEntry) -> None:
        self.inventory[entry.key] = entry

    def drop(self, ref: ObjectRef) -> None:
        self.inventory.pop(ref.key, None)

    def warn(self, reason: str, message: str) -> None:
        self.world.events.record(self.metadata, Event(reason, message, warning=True))

    def rendering(self, target: Target, plan: str, number: int = 1, uid: str = "") -> Rendering:
        """`uid` is given for a run, and not when a plan is only looked into."""
        adapt = partial(self._adapted, announce=bool(uid))
        return Rendering(self.world.renderer, self.instance, target, plan, number, uid, adapt)

    async def engage(self, target: Target) -> None:
        self.status = runs.engage(self.status, target)
        if runs.must_record_first(self.status, self.writer.stored) or self._finalizer_is_wrong():
            await self.save()

    async def secure(self) -> None:
        if self.instance.status != self.writer.stored or self._finalizer_is_wrong():
            await self.save()

    async def save(self) -> None:
        """Makes no request unless something has changed."""
        async with self._writing:
            if self._finalizer_is_wrong():
                await self._correct_finalizer()
            unhealthy = await self._unhealthy()
            before = self.writer.stored
            self.status = after = summarise(self.instance, before, self.obstacle, unhealthy, now())
            if after != before:
                await self.writer.write_status(after)
                for event in events_between(before, after):
                    self.world.events.record(self.metadata, event)
                    if event.run and event.ends_run:
                        self.world.metrics.count_run(event.run, self.blueprint)

    async def survey(self, entries: Iterable[InventoryEntry]) -> inventory.Survey:
        found = await inventory.survey(self.cluster, self.metadata, entries)
        self.setbacks += found.unknown
        return found

    async def _adapted(self, manifest: Manifest, *, announce: bool) -> Manifest:
        if announce and manifest.warning:
            self.warn("DuplicateKey", manifest.warning)
        return await self._in_served_version(manifest, announce=announce)

    async def _in_served_version(self, manifest: Manifest, *, announce: bool) -> Manifest:
        body, ref = converted(manifest.body), ref_of(manifest.body)
        if body is None or await self.cluster.kind_of(ref):
            return manifest
        if announce:
            self.warn(
                "ApiVersionConverted",
                f'{ref} (template "{manifest.template}"): the cluster no longer serves '
                f"{ref.api_version}, so it is converted to {body['apiVersion']}.",
            )
        return Manifest(manifest.template, body)

    async def _unhealthy(self) -> list[str]:
        if self.obstacle or self.status.attempted or self._as_read.deleting:
            return []  # Something else decides `Ready`.
        needed = (entry for entry in self.inventory.values() if entry.uid and not entry.optional)
        found, ready = await self.survey(needed), self.writer.stored.condition(READY)
        was_ready = ready is not None and ready.status == "True"
        return await inventory.unhealthy(self.cluster, found, was_ready=was_ready)

    def _finalizer_is_wrong(self) -> bool:
        present = marks.FINALIZER in self.writer.metadata.finalizers
        return needs_finalizer(self.instance, self.blueprint, present=present) != present

    async def _correct_finalizer(self) -> None:
        if marks.FINALIZER in self.writer.metadata.finalizers:
            await self.writer.set_finalizer(marks.FINALIZER, present=False)
            await anchor.remove(self.world.client, self.metadata)
        else:
            await anchor.create(self.world.client, self.metadata)
            await self.writer.set_finalizer(marks.FINALIZER, present=True)
