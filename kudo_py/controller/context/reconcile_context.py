"""An Instance's status as one reconcile works on it, and when that gets written."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from kudo_py.api import well_known
from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.progress import ObjectRef
from kudo_py.api.status import DRIFTED, READY, InstanceStatus, Revision, Run
from kudo_py.controller.context import inventory, orphan_marker, plan_run_sync
from kudo_py.controller.context.inventory import Survey
from kudo_py.controller.context.replay import Replay
from kudo_py.controller.context.writer import Writer
from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime.clock import now
from kudo_py.controller.tenant.client import TenantClient
from kudo_py.controller.values import retained_secret
from kudo_py.controller.values.own_secrets import OwnSecret
from kudo_py.controller.values.render_cache import RenderCache
from kudo_py.controller.values.resolver import ValueResolver
from kudo_py.engine.base.outcome import Failed, Retry
from kudo_py.engine.data import checkpoints
from kudo_py.engine.objects import namespaces
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.runs import outputs, transitions
from kudo_py.engine.secrets.sealing import keyed_digest
from kudo_py.engine.spec.desired_state import Blocker, DesiredState
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.status.conditions import Findings, Note, summarise
from kudo_py.engine.status.events import Event, events_between
from kudo_py.engine.triggers import run_controls
from kudo_py.engine.triggers.deletion import needs_finalizer
from kudo_py.kube import ApiError
from kudo_py.render import Manifest, RenderError
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier import finalizers, other_namespaces
from kudo_py.tasks.commands import Commands
from kudo_py.tasks.leftovers import PlanError, leftovers
from kudo_py.tasks.protocol import Inventory
from kudo_py.tasks.rendering.api_versions import in_served_version
from kudo_py.tasks.rendering.plans import Rendering
from kudo_py.tasks.rendering.run_info import RunInfo


class ReconcileContext:
    def __init__(
        self, manager: Manager, instance: Instance, parsed_version: ParsedVersion | None
    ) -> None:
        self.key = instance.metadata.namespace, instance.metadata.name
        self.manager = manager
        self.cluster = TenantClient(manager, instance)
        self.writer = Writer(manager, instance)
        self._status = instance.status
        self._inventory = {entry.key: entry for entry in instance.status.inventory}
        self._inventory_has_changed = False
        self.blocker: Blocker | None = None
        drifted = instance.status.condition(DRIFTED)
        self.drift = Note(drifted.reason, drifted.message) if drifted else None
        self.setbacks: list[Retry] = []
        """Faults outside any step, after which no watch will call for another look."""
        self.is_loss_heeded = False
        """Whether `accept-loss` has had its effect on the status, so that it can be removed."""
        self._as_read = instance
        self.parsed_version = parsed_version
        self.values = ValueResolver(manager, self.cluster, instance, parsed_version)
        self.redactor = self.values.redactor
        self._writing = asyncio.Lock()

    @property
    def metadata(self) -> Metadata:
        return self._as_read.metadata

    @property
    def instance(self) -> Instance:
        return self._as_read.replace(status=self.status)

    @property
    def status(self) -> InstanceStatus:
        if self._inventory_has_changed:
            self._status = self._status.replace(inventory=tuple(self._inventory.values()))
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
        latest = self.manager.instances.directives(self.key)
        run = self._status.active_run
        is_cancelled = run and run_controls.cancellation(self._as_read, run, self.plan_runs)
        if is_cancelled or latest is None or latest[0] != self.metadata.generation:
            return True
        notes = self.metadata.annotations
        return any(latest[1].get(name) != notes.get(name) for name in run_controls.ANNOTATIONS)

    @property
    def plan_runs(self) -> list[PlanRun]:
        return plan_run_sync.of_instance(self.manager, self.metadata)

    @property
    def commands(self) -> Commands:
        return self.manager.commands.of(self.key)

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
        self.manager.timers.set(self.key, moment)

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
        self.status = self.writer.stored = await self.values.unseal(self.plan_runs)

    async def gather_values(self, *, unless: Blocker | None) -> None:
        """Read or generate the values that are not in the spec, unless the Instance must wait."""
        if unless:
            self.values.external_values = unless
        else:
            self.status = await self.values.gather(self.status)
        self.setbacks += self.values.setbacks

    def keyed(self, digest: str) -> str:
        return keyed_digest(self.values.value_store.key, digest)

    def redact(self, text: str) -> str:
        return self.redactor.redact(text)

    def holds_secret(self, value: object) -> bool:
        return self.redactor.holds_secret(value)

    def inform(self, reason: str, message: str) -> None:
        self.manager.events.record(self.metadata, Event(reason, self.redact(message)))

    def warn(self, reason: str, message: str) -> None:
        self.manager.events.record(self.metadata, Event(reason, self.redact(message), warning=True))

    def rendering(
        self,
        target: DesiredState,
        plan: str,
        run_info: RunInfo | None = None,
        *,
        announce: bool = False,
    ) -> Rendering:
        """`announce` is for a run, as against a plan that is only looked into."""
        revision = target.revision
        self.redactor.add(map(revision.parameters.get, revision.secret))
        if run := self._status.run:
            self.redactor.add(map(run.inputs.get, run.secret_inputs))
        take_up = partial(self._take_up_draws, target.parsed_version)
        charts = RenderCache(self, self.manager.charts, take_up=take_up)
        return Rendering(
            self.manager.renderer,
            self.instance,
            target,
            plan,
            run_info,
            outputs=lambda: self._status.outputs,
            adapt=partial(self._adapted, announce=announce),
            keeper=charts.objects,
            is_at_home=partial(other_namespaces.is_at_home, self.cluster, self.metadata),
        )

    async def target_of(self, revision: Revision) -> DesiredState | None:
        return await self.manager.snapshots.target_of(revision, self.key)

    async def leftovers(self, target: DesiredState, run: Run) -> list[InventoryEntry]:
        try:
            return await leftovers(self.rendering, self.instance, target, run, self.cluster)
        except (RenderError, PlanError):
            return []

    async def engage(self, target: DesiredState) -> None:
        self.status = transitions.engage(self.status, target)
        must_record = transitions.must_record_first(self.status, self.writer.stored)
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
            self.status = self.manager.commands.with_last_words(self.key, self.status, self.redact)
            before = self.writer.stored
            findings = self._findings(unhealthy, paused)
            self.status = self.values.redacted(self.status)
            self.status = after = summarise(self.instance, before, findings, now())
            if after != before:
                await self.writer.write_status(after, await self.values.value_store.seal(after))
                for event in events_between(before, after):
                    self.manager.events.record(self.metadata, event)
                    if event.run and event.ends_run:
                        self.manager.metrics.count_run(event.run, self.parsed_version)
                await self.values.value_store.keep_only(after)
            if changes := await self._annotation_changes():
                await self.writer.annotate(changes)
            try:
                await self.values.keep_outputs(after)
            except ApiError as error:
                self.setbacks.append(api_errors.setback(error, "Keeping its outputs"))
                self.warn("OutputsNotKept", self.setbacks[-1].message)

    async def survey(self, entries: Iterable[InventoryEntry]) -> Survey:
        found = await inventory.survey(self.cluster, self.metadata, entries)
        self.setbacks += found.unknown
        self.manager.missing_kinds.note(self.key, found.missing)
        return found

    async def _annotation_changes(self) -> dict[str, str | None]:
        """Return what brings the checkpoint up to the stored status, and uses up `accept-loss`.

        Until the first run both stay, since they are all that a restored Instance knows.
        """
        stored = self._as_read.replace(status=self.writer.stored)
        if stored.status.run is None or stored.deleting:
            return {}
        entries = (
            each
            for each in stored.status.inventory
            if each.kind == Instance.KIND and not each.namespace
        )
        children = (await inventory.survey(self.cluster, self.metadata, entries)).present
        checkpoint = checkpoints.instance_annotation(
            stored,
            self.parsed_version.defaults if self.parsed_version else {},
            plan_run_sync.applied(self.manager, self.metadata),
            (each.seen.checkpoint for each in children),
        )
        notes, changes = self.writer.metadata.annotations, dict[str, str | None]()
        if notes.get(well_known.CHECKPOINT, "") != checkpoint:
            changes[well_known.CHECKPOINT] = checkpoint or None
        if (
            self.is_loss_heeded
            and well_known.ACCEPT_LOSS in notes.keys() & self.metadata.annotations
        ):
            changes[well_known.ACCEPT_LOSS] = None
        return changes

    async def _take_up_draws(
        self, parsed_version: ParsedVersion, kept: OwnSecret, is_new: bool
    ) -> None:
        is_first = kept.body is None and transitions.active(self.status).number == 1
        operator = parsed_version.spec.operator.name
        try:
            identity = await retained_secret.take_up(
                self.manager, self.instance, operator, kept, is_lacking=is_new and is_first
            )
        except retained_secret.RetainedValuesError as error:
            self.blocker = error.blocker
            raise
        self.status = self.status.replace(retained=identity)

    def _findings(self, unhealthy: list[str], paused: list[str]) -> Findings:
        blocker, drift = self.manager.errors.shown(self.key) or self.blocker, self.drift
        return Findings(
            blocker and replace(blocker, message=self.redact(blocker.message)),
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
        if self.blocker or self.status.attempted or self._as_read.deleting:
            return []  # Something else decides `Ready`.
        needed = (entry for entry in self.inventory.values() if entry.uid and not entry.optional)
        found, ready = await self.survey(needed), self.writer.stored.condition(READY)
        was_ready = ready is not None and ready.status == "True"
        reasons = await inventory.unhealthy(
            self.cluster, found, self.parsed_version, was_ready=was_ready
        )
        self.setbacks += (each for each in found.unknown if each not in self.setbacks)
        return reasons

    async def _finalizer_is_wrong(self) -> bool:
        present = well_known.FINALIZER in self.writer.metadata.finalizers
        is_needed = needs_finalizer(self.instance, self.parsed_version, present=present)
        if not (is_needed or self._as_read.deleting):
            entries = self.status.inventory
            is_needed = await finalizers.need_order(self.cluster, entries, if_unknown=present)
        return is_needed != present

    async def _correct_finalizer(self) -> None:
        if well_known.FINALIZER in self.writer.metadata.finalizers:
            await self.writer.set_finalizer(well_known.FINALIZER, present=False)
            await orphan_marker.remove(self.manager.client, self.metadata)
        else:
            await orphan_marker.create(self.manager.client, self.metadata)
            await self.writer.set_finalizer(well_known.FINALIZER, present=True)
