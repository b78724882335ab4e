"""Writes an Instance's status, with the finalizer, checkpoint and events that follow from it."""

import asyncio
from dataclasses import dataclass, field, replace
from functools import partial

from kudo_py.api import well_known
from kudo_py.api.instance import Instance
from kudo_py.api.runs import Run
from kudo_py.api.status import READY
from kudo_py.controller.context import orphan_marker, plan_run_sync
from kudo_py.controller.context.findings import ReconcileFindings
from kudo_py.controller.context.inventory import InventoryObserver
from kudo_py.controller.context.writer import InstanceWriter
from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime.clock import now
from kudo_py.controller.runtime.queue import Key
from kudo_py.controller.values.resolver import ValueResolver
from kudo_py.engine.automation.checks import for_completed_revision
from kudo_py.engine.data import checkpoints
from kudo_py.engine.runs import transitions
from kudo_py.engine.scheduling.deletion import needs_finalizer
from kudo_py.engine.secrets.sealing import keyed_digest
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.status.conditions import DriftReport, Findings, summarise
from kudo_py.engine.status.events import events_between
from kudo_py.kube import ApiError
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier import deleting
from kudo_py.tasks.cluster import Cluster
from kudo_py.tasks.context import Events
from kudo_py.tasks.state import InstanceState


@dataclass
class InstanceStatusStore:
    """The `StatusStore` that tasks are given. No other code writes an Instance's status."""

    manager: Manager
    key: Key
    cluster: Cluster
    state: InstanceState
    parsed_version: ParsedVersion | None
    values: ValueResolver
    observer: InventoryObserver
    findings: ReconcileFindings
    events: Events
    writer: InstanceWriter
    _writing: asyncio.Lock = field(default_factory=asyncio.Lock)

    def keyed_digest(self, digest: str) -> str:
        return keyed_digest(self.values.value_store.key, digest)

    async def begin_changes(
        self, run: Run, target: DesiredState, *, is_preflight: bool = False
    ) -> None:
        self.state.update(transitions.begin_changes, run.uid, target, is_preflight=is_preflight)
        must_record = transitions.must_record_first(self.state.status, run, self.writer.stored)
        if must_record or await self._finalizer_is_wrong():
            await self.save()

    async def flush(self) -> None:
        is_behind = self.state.status != self.writer.stored or await self._finalizer_is_wrong()
        if is_behind or await self._annotation_changes():
            await self.save()

    async def save(self) -> None:
        """Bring the conditions up to date, and write whatever has changed, if anything has."""
        async with self._writing:
            if await self._finalizer_is_wrong():
                await self._correct_finalizer()
            findings = await self._gather_findings()
            redact = self.values.redactor.redact
            self.state.update(
                partial(self.manager.commands.with_abandoned_output, self.key), redact
            )
            completed, version = self.state.status.completed, self.parsed_version
            if completed and version and completed.content == version.content:
                # The write that completes a revision must not say `Ready` ahead of its checks.
                self.state.update(for_completed_revision, version.spec)
            before = self.writer.stored
            self.state.update(self.values.redacted)
            self.state.update_from_instance(summarise, before, findings, now())
            if (after := self.state.status) != before:
                await self.writer.write_status(after, await self.values.value_store.seal(after))
                for event in events_between(before, after):
                    self.manager.events.record(self.state.metadata, event)
                    if event.run and event.ends_run:
                        self.manager.metrics.count_run(event.run, self.parsed_version)
                await self.values.value_store.keep_only(after)
            if changes := await self._annotation_changes():
                await self.writer.annotate(changes)
            try:
                await self.values.keep_outputs(after)
            except ApiError as error:
                self.findings.retries.append(api_errors.retry_for(error, "Keeping its outputs"))
                self.events.warn("OutputsNotKept", self.findings.retries[-1].message)

    async def _gather_findings(self) -> Findings:
        unhealthy = await self._unhealthy()
        paused = await self.observer.paused(self.state.status.inventory)
        redact, drift = self.values.redactor.redact, self.findings.drift
        blocker = self.manager.errors.shown(self.key) or self.findings.blocker
        return Findings(
            blocker and replace(blocker, message=redact(blocker.message)),
            list(map(redact, unhealthy)),
            drift and DriftReport(drift.reason, redact(drift.message)),
            paused,
        )

    async def _unhealthy(self) -> list[str]:
        state = self.state
        if self.findings.blocker or state.status.attempted or state.as_read.deleting:
            return []  # Something else decides `Ready`.
        needed = (entry for entry in state.inventory.values() if entry.uid and not entry.optional)
        ready = self.writer.stored.condition(READY)
        was_ready = ready is not None and ready.status == "True"
        return await self.observer.unhealthy(needed, self.parsed_version, was_ready=was_ready)

    async def _annotation_changes(self) -> dict[str, str | None]:
        """Return what brings the checkpoint up to the stored status, and uses up `accept-loss`.

        Until the first run both stay, since they are all that a restored Instance knows.
        """
        stored = self.state.as_read.replace(status=self.writer.stored)
        if stored.status.run is None or stored.deleting:
            return {}
        entries = (
            each
            for each in stored.status.inventory
            if each.kind == Instance.KIND and not each.namespace
        )
        checkpoint = checkpoints.instance_annotation(
            stored,
            self.parsed_version.defaults if self.parsed_version else {},
            plan_run_sync.tool_managed(self.manager, stored.metadata),
            (each.seen.checkpoint for each in await self.observer.present(entries)),
        )
        annotations, changes = self.writer.metadata.annotations, dict[str, str | None]()
        if annotations.get(well_known.CHECKPOINT, "") != checkpoint:
            changes[well_known.CHECKPOINT] = checkpoint or None
        is_asked = well_known.ACCEPT_LOSS in annotations.keys() & stored.metadata.annotations
        if self.findings.is_loss_accepted and is_asked:
            changes[well_known.ACCEPT_LOSS] = None
        return changes

    async def _finalizer_is_wrong(self) -> bool:
        instance = self.state.instance
        present = well_known.FINALIZER in self.writer.metadata.finalizers
        is_needed = needs_finalizer(instance, self.parsed_version, present=present)
        if not (is_needed or instance.deleting):
            entries = instance.status.inventory
            is_needed = await deleting.needs_ordered_deletion(
                self.cluster, entries, if_unknown=present
            )
        return is_needed != present

    async def _correct_finalizer(self) -> None:
        if well_known.FINALIZER in self.writer.metadata.finalizers:
            await self.writer.set_finalizer(well_known.FINALIZER, present=False)
            await orphan_marker.remove(self.manager.client, self.state.metadata)
        else:
            await orphan_marker.create(self.manager.client, self.state.metadata)
            await self.writer.set_finalizer(well_known.FINALIZER, present=True)
