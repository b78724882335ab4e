"""An Instance's status as one reconcile works on it, and when that gets written."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from kudo_py.api import marks
from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.progress import ObjectRef
from kudo_py.api.status import DRIFTED, READY, InstanceStatus, Revision, Run
from kudo_py.controller import anchor, inventory, plan_run_upkeep, retained
from kudo_py.controller.access import Access
from kudo_py.controller.chart_memory import ChartMemory
from kudo_py.controller.clock import now
from kudo_py.controller.inventory import Survey
from kudo_py.controller.own_secrets import OwnSecret
from kudo_py.controller.replay import Replay
from kudo_py.controller.secrecy import Secrecy
from kudo_py.controller.world import World
from kudo_py.controller.writer import Writer
from kudo_py.engine import checkpoints, directives, namespaces, outputs, runs
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.conditions import Findings, Note, summarise
from kudo_py.engine.deletion import needs_finalizer
from kudo_py.engine.events import Event, events_between
from kudo_py.engine.outcome import Failed, Retry
from kudo_py.engine.sealing import keyed_digest
from kudo_py.engine.stamping import ref_of
from kudo_py.engine.target import Obstacle, Target
from kudo_py.kube import ApiError
from kudo_py.render import Manifest, RenderError
from kudo_py.tasks import faults, finalizers, reach
from kudo_py.tasks.converting import in_served_version
from kudo_py.tasks.leftovers import PlanError, leftovers
from kudo_py.tasks.occasion import Occasion
from kudo_py.tasks.rendering import Rendering
from kudo_py.tasks.running import Commands
from kudo_py.tasks.scope import Inventory


class Journal:
    def __init__(self, world: World, instance: Instance, blueprint: Blueprint | None) -> None:
        self.key = instance.metadata.namespace, instance.metadata.name
        self.world = world
        self.cluster = Access(world, instance)
        self.writer = Writer(world, instance)
        self._status = instance.status
        self._inventory = {entry.key: entry for entry in instance.status.inventory}
        self._inventory_has_changed = False
        self.obstacle: Obstacle | None = None
        drifted = instance.status.condition(DRIFTED)
        self.drift = Note(drifted.reason, drifted.message) if drifted else None
        self.setbacks: list[Retry] = []
        """Faults outside any step, after which no watch will call for another look."""
        self.is_loss_heeded = False
        """Whether `accept-loss` has had its effect on the status, so that it can be removed."""
        self._as_read = instance
        self.blueprint = blueprint
        self.secrecy = Secrecy(world, self.cluster, instance, blueprint)
        self.redactor = self.secrecy.redactor
        self._writing = asyncio.Lock()

    @property
    def metadata(self) -> Metadata:
        return self._as_read.metadata

    @property
    def instance(self) -> Instance:
        return self._as_read.but(status=self.status)

    @property
    def status(self) -> InstanceStatus:
        if self._inventory_has_changed:
            self._status = self._status.but(inventory=tuple(self._inventory.values()))
            self._inventory_has_changed = False
        return self._status

    @status.setter
    def status(self, status: InstanceStatus) -> None:
        if status.inventory is not self.status.inventory:
            self._inventory = {entry.key: entry for entry in status.inventory}
        self._status = status

    @property
    def inventory(self) -> Inventory:
        return self._inventory

    @property
    def is_overtaken(self) -> bool:
        """Whether there is a newer spec or a cancellation, so that no further step should start."""
        latest = self.world.instances.directives(self.key)
        run = self._status.active_run
        is_cancelled = run and directives.cancellation(self._as_read, run, self.plan_runs)
        if is_cancelled or latest is None or latest[0] != self.metadata.generation:
            return True
        notes = self.metadata.annotations
        return any(latest[1].get(name) != notes.get(name) for name in directives.ANNOTATIONS)

    @property
    def plan_runs(self) -> list[PlanRun]:
        return plan_run_upkeep.of_instance(self.world, self.metadata)

    @property
    def commands(self) -> Commands:
        return self.world.commands.of(self.key)

    def record_output(self, name: str, value: Any, *, derived: bool = False) -> Failed | None:
        if self.holds_secret(value):
            return outputs.not_public(name)
        result = outputs.with_output(self.status, name, value, derived=derived)
        if isinstance(result, Failed):
            return result
        self.status = result
        return None

    def now(self) -> datetime:
        return now()

    def wake_at(self, moment: datetime) -> None:
        self.world.alarms.set(self.key, moment)

    def note(self, entry: InventoryEntry) -> None:
        self._inventory[entry.key] = entry
        self._inventory_has_changed = True

    async def last_applied(self, entry: InventoryEntry) -> Json | None:
        return await Replay(self).body(entry)

    def drop(self, ref: ObjectRef) -> None:
        self._inventory.pop(ref.key, None)
        self._inventory_has_changed = True

    async def unseal(self) -> None:
        """Before anything else, since the status as read has only digests of its secrets."""
        self.status = self.writer.stored = await self.secrecy.unseal(self.plan_runs)

    async def gather_values(self, *, unless: Obstacle | None) -> None:
        """Read or generate the values that are not in the spec, unless the Instance must wait."""
        if unless:
            self.secrecy.supply = unless
        else:
            self.status = await self.secrecy.gather(self.status)
        self.setbacks += self.secrecy.setbacks

    def keyed(self, digest: str) -> str:
        return keyed_digest(self.secrecy.vault.key, digest)

    def redact(self, text: str) -> str:
        return self.redactor.redact(text)

    def holds_secret(self, value: object) -> bool:
        return self.redactor.holds_secret(value)

    def inform(self, reason: str, message: str) -> None:
        self.world.events.record(self.metadata, Event(reason, self.redact(message)))

    def warn(self, reason: str, message: str) -> None:
        self.world.events.record(self.metadata, Event(reason, self.redact(message), warning=True))

    def rendering(
        self, target: Target, plan: str, occasion: Occasion | None = None, *, announce: bool = False
    ) -> Rendering:
        """`announce` is for a run, as against a plan that is only looked into."""
        revision = target.revision
        self.redactor.add(map(revision.parameters.get, revision.secret))
        if run := self._status.run:
            self.redactor.add(map(run.inputs.get, run.secret_inputs))
        take_up = partial(self._take_up_draws, target.blueprint)
        charts = ChartMemory(self, self.world.charts, take_up=take_up)
        return Rendering(
            self.world.renderer,
            self.instance,
            target,
            plan,
            occasion,
            outputs=lambda: self._status.outputs,
            adapt=partial(self._adapted, announce=announce),
            keeper=charts.objects,
            is_at_home=partial(reach.is_at_home, self.cluster, self.metadata),
        )

    async def target_of(self, revision: Revision) -> Target | None:
        return await self.world.snapshots.target_of(revision, self.key)

    async def leftovers(self, target: Target, run: Run) -> list[InventoryEntry]:
        try:
            return await leftovers(self.rendering, self.instance, target, run, self.cluster)
        except (RenderError, PlanError):
            return []

    async def engage(self, target: Target) -> None:
        self.status = runs.engage(self.status, target)
        must_record = runs.must_record_first(self.status, self.writer.stored)
        if must_record or await self._finalizer_is_wrong():
            await self.save()

    async def secure(self) -> None:
        is_behind = self.status != self.writer.stored or await self._finalizer_is_wrong()
        if is_behind or await self._annotation_changes():
            await self.save()

    async def save(self) -> None:
        """Makes no request unless something has changed."""
        async with self._writing:
            if await self._finalizer_is_wrong():
                await self._correct_finalizer()
            unhealthy = await self._unhealthy()
            paused = await inventory.paused(self.cluster, self.metadata, self.status.inventory)
            self.status = self.world.commands.with_last_words(self.key, self.status, self.redact)
            before = self.writer.stored
            findings = self._findings(unhealthy, paused)
            self.status = self.secrecy.redacted(self.status)
            self.status = after = summarise(self.instance, before, findings, now())
            if after != before:
                await self.writer.write_status(after, await self.secrecy.vault.seal(after))
                for event in events_between(before, after):
                    self.world.events.record(self.metadata, event)
                    if event.run and event.ends_run:
                        self.world.metrics.count_run(event.run, self.blueprint)
                await self.secrecy.vault.keep_only(after)
            if changes := await self._annotation_changes():
                await self.writer.annotate(changes)
            try:
                await self.secrecy.keep_outputs(after)
            except ApiError as error:
                self.setbacks.append(faults.setback(error, "Keeping its outputs"))
                self.warn("OutputsNotKept", self.setbacks[-1].message)

    async def survey(self, entries: Iterable[InventoryEntry]) -> Survey:
        found = await inventory.survey(self.cluster, self.metadata, entries)
        self.setbacks += found.unknown
        self.world.missing_kinds.note(self.key, found.missing)
        return found

    async def _annotation_changes(self) -> dict[str, str | None]:
        """Return what brings the checkpoint up to the stored status, and uses up `accept-loss`.

        Until the first run both stay, since they are all that a restored Instance knows.
        """
        stored = self._as_read.but(status=self.writer.stored)
        if stored.status.run is None or stored.deleting:
            return {}
        entries = (
            each
            for each in stored.status.inventory
            if each.kind == Instance.KIND and not each.namespace
        )
        children = (await inventory.survey(self.cluster, self.metadata, entries)).present
        checkpoint = checkpoints.of_instance(
            stored,
            self.blueprint.defaults if self.blueprint else {},
            plan_run_upkeep.applied(self.world, self.metadata),
            (each.seen.checkpoint for each in children),
        )
        notes, changes = self.writer.metadata.annotations, dict[str, str | None]()
        if notes.get(marks.CHECKPOINT, "") != checkpoint:
            changes[marks.CHECKPOINT] = checkpoint or None
        if self.is_loss_heeded and marks.ACCEPT_LOSS in notes.keys() & self.metadata.annotations:
            changes[marks.ACCEPT_LOSS] = None
        return changes

    async def _take_up_draws(self, blueprint: Blueprint, kept: OwnSecret, is_new: bool) -> None:
        is_first = kept.body is None and runs.active(self.status).number == 1
        operator = blueprint.spec.operator.name
        try:
            identity = await retained.take_up(
                self.world, self.instance, operator, kept, is_lacking=is_new and is_first
            )
        except retained.RetainedValuesError as error:
            self.obstacle = error.obstacle
            raise
        self.status = self.status.but(retained=identity)

    def _findings(self, unhealthy: list[str], paused: list[str]) -> Findings:
        obstacle, drift = self.world.errors.shown(self.key) or self.obstacle, self.drift
        return Findings(
            obstacle and replace(obstacle, message=self.redact(obstacle.message)),
            list(map(self.redact, unhealthy)),
            drift and Note(drift.reason, self.redact(drift.message)),
            paused,
        )

    async def _adapted(self, manifest: Manifest, *, announce: bool) -> Manifest:
        metadata = manifest.body["metadata"]
        asked = namespaces.requested(manifest.body, self.metadata.namespace)
        if self.holds_secret(metadata["name"]) or (asked and self.holds_secret(asked)):
            problem = "an object's name holds a secret value, and names are shown in status."
            raise RenderError(manifest.template, None, f"{problem} Name it after something else.")
        if announce and manifest.warning:
            self.warn("DuplicateKey", manifest.warning)
        for merge in manifest.merges if announce else ():
            subject = f'{ref_of(manifest.body)} (template "{manifest.template}")'
            self.warn("DuplicateEntry", f"{subject}: {merge}")
        served, remark = await in_served_version(manifest, self.cluster.kind_of)
        if announce and remark:
            self.warn("ApiVersionConverted", remark)
        return served

    async def _unhealthy(self) -> list[str]:
        if self.obstacle or self.status.attempted or self._as_read.deleting:
            return []  # Something else decides `Ready`.
        needed = (entry for entry in self.inventory.values() if entry.uid and not entry.optional)
        found, ready = await self.survey(needed), self.writer.stored.condition(READY)
        was_ready = ready is not None and ready.status == "True"
        reasons = await inventory.unhealthy(
            self.cluster, found, self.blueprint, was_ready=was_ready
        )
        self.setbacks += (each for each in found.unknown if each not in self.setbacks)
        return reasons

    async def _finalizer_is_wrong(self) -> bool:
        present = marks.FINALIZER in self.writer.metadata.finalizers
        is_needed = needs_finalizer(self.instance, self.blueprint, present=present)
        if not (is_needed or self._as_read.deleting):
            entries = self.status.inventory
            is_needed = await finalizers.need_order(self.cluster, entries, if_unknown=present)
        return is_needed != present

    async def _correct_finalizer(self) -> None:
        if marks.FINALIZER in self.writer.metadata.finalizers:
            await self.writer.set_finalizer(marks.FINALIZER, present=False)
            await anchor.remove(self.world.client, self.metadata)
        else:
            await anchor.create(self.world.client, self.metadata)
            await self.writer.set_finalizer(marks.FINALIZER, present=True)
