"""Repairs, or reports, the objects that someone else has edited or deleted."""

from collections.abc import Sequence
from typing import NamedTuple

from kudo_py.api.inventory import InventoryEntry
from kudo_py.api.operator_version import DriftMode
from kudo_py.controller.cache.stores import INSTANCES
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.context.replay import Replay, ReplayError
from kudo_py.controller.runtime.clock import now
from kudo_py.engine.base import times
from kudo_py.engine.base.outcome import Blocked, Done, Outcome, Retry, Waiting, worst
from kudo_py.engine.data import volumes
from kudo_py.engine.fields import replicas
from kudo_py.engine.fields.normalizing import normalized
from kudo_py.engine.fields.pairing import editors_of
from kudo_py.engine.fields.preparation import ApplyInputs, prepare
from kudo_py.engine.fields.replicas import Autoscaler
from kudo_py.engine.objects import observed, storage
from kudo_py.engine.objects.health import UNREPORTED, HealthState
from kudo_py.engine.objects.kinds import apply_order
from kudo_py.engine.objects.observed import Observed
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.status import drift
from kudo_py.engine.status.conditions import DriftReport
from kudo_py.engine.status.drift import DriftState
from kudo_py.errors import listing
from kudo_py.kube import ApiError, Kind
from kudo_py.tasks.applier import helm_adoption
from kudo_py.tasks.applier.writing import Changed, Unchanged


class _DriftedObject(NamedTuple):
    """An object that the watches show as deleted or edited."""

    entry: InventoryEntry
    seen: Observed | None
    """The object as observed, or None if it is gone."""
    lost_autoscaler: bool = False

    @property
    def description(self) -> str:
        if self.seen is None:
            return f"{self.entry} was deleted"
        if self.lost_autoscaler:
            return f"{self.entry} was scaled by an autoscaler that is gone"
        return self.edit_by(())

    def edit_by(self, editors: Sequence[str]) -> str:
        return f"{self.entry} was edited" + (f" by {listing(editors, 3)}" if editors else "")


async def correct(ctx: ReconcileContext) -> Outcome:
    """Repair or report drift. It makes no request unless a watch has shown some."""
    if ctx.state.as_read.spec.suspend:
        ctx.findings.drift = None
        return Done()
    objects = await _drifted_objects(ctx)
    remembered = ctx.manager.memory[ctx.key]
    memory, remembered.drift = remembered.drift or DriftState(), None
    if not objects and not memory.backoffs:
        ctx.findings.drift = None
        return Done()
    remembered.drift = memory
    if await ctx.manager.caches.terminating_namespaces.matches(
        ctx.state.metadata.namespace, ctx.key
    ):
        return Done()
    parsed_version, instance = await _installed(ctx), ctx.state.instance
    corrector = _DriftCorrector(
        ctx, memory, terse=drift.is_reported_by_default(instance, parsed_version)
    )
    outcome = await corrector.handle(objects, drift.mode_of(instance, parsed_version))
    ctx.findings.drift = corrector.summary()
    return outcome


async def _drifted_objects(ctx: ReconcileContext) -> list[_DriftedObject]:
    found = await ctx.observer.scan(drift.checked_entries(ctx.state.status))
    objects = [_DriftedObject(entry, None) for entry in found.missing]
    for entry, kind, seen in found.present:
        is_edited = observed.looks_edited(entry, seen)
        if seen.held_by is not None or not (is_edited or entry.autoscaled):
            continue
        if entry.autoscaled and not await _autoscalers(ctx, entry, kind):
            objects.append(_DriftedObject(entry, seen, lost_autoscaler=True))
        elif is_edited:
            objects.append(_DriftedObject(entry, seen))
    return sorted(objects, key=lambda each: apply_order(each.entry.ref.to_json()))


async def _autoscalers(
    ctx: ReconcileContext, entry: InventoryEntry, kind: Kind
) -> list[Autoscaler]:
    """Return the autoscalers that the watches know. A change asks for another reconcile."""
    cluster = ctx.cluster.within(entry.namespace)
    return await cluster.autoscalers(kind, entry.name, rediscover=False)


async def _installed(ctx: ReconcileContext) -> ParsedVersion | None:
    completed = ctx.state.status.completed
    installed = completed and await ctx.manager.caches.snapshots.target_of(completed, ctx.key)
    return installed.parsed_version if installed else ctx.parsed_version


class _DriftCorrector:
    def __init__(self, ctx: ReconcileContext, memory: DriftState, *, terse: bool) -> None:
        self._terse = terse
        self._ctx = ctx
        self._memory = memory
        self._replay = Replay(ctx)
        self._reports: list[DriftReport] = []
        self._instance_lives: bool | None = None

    async def handle(self, objects: list[_DriftedObject], mode: DriftMode) -> Outcome:
        memory, keys = self._memory, {each.entry.key for each in objects}
        memory.backoffs = {
            key: backoff
            for key, backoff in memory.backoffs.items()
            if now() < backoff.ends
            and not times.is_ahead(times.format_deadline(backoff.last), now())
        }
        memory.comparisons = {key: was for key, was in memory.comparisons.items() if key in keys}
        handle = self._repair if mode == "repair" else self._report
        outcomes = [await handle(drifted) for drifted in objects]
        for (_, kind, name), backoff in memory.backoffs.items():
            self._ctx.clock.requeue_at(backoff.ends)
            if backoff.is_throttled:
                advice = "Stop that, or leave the field out of the template."
                cause = f"Something keeps changing {kind} {name}, so its repairs are slowed down."
                self._reports.insert(0, DriftReport("Contested", f"{cause} {advice}"))
        return worst(outcomes)

    def summary(self) -> DriftReport | None:
        if not self._reports:
            return None
        return DriftReport(
            self._reports[0].reason, listing((each[1] for each in self._reports), 5, " ")
        )

    async def _repair(self, drifted: _DriftedObject) -> Outcome:
        entry, backoff = drifted.entry, self._memory.backoffs.get(drifted.entry.key)
        if drifted.seen is None and entry.key in self._lost_claims():  # `Stalled` tells of it.
            return Done()
        if backoff and backoff.next_repair > now():
            self._ctx.clock.requeue_at(backoff.next_repair)
            return Done()
        if drifted.seen is None and not await self._is_instance_alive():
            return Done()
        started = now()
        outcome = await self._replay.apply(entry)
        if isinstance(outcome, Unchanged):  # A placeholder was filled, or an edit undone.
            return Done()
        if isinstance(outcome, Done):
            self._memory.backoffs[entry.key] = drift.after_repair(backoff, started)
            description = drifted.description
            # One that has lost our labels only seemed to be deleted.
            if isinstance(outcome, Changed) and not drifted.lost_autoscaler:
                description = drifted.edit_by(outcome.editors)
            self._ctx.events.inform("DriftRepaired", f"{description}, and has been put back.")
        elif not isinstance(outcome, Waiting):
            self._reports.append(
                DriftReport("RepairFailed", f"{drifted.description}. {outcome.message}")
            )
        return outcome if isinstance(outcome, Retry | Blocked) else Done()

    def _lost_claims(self) -> set[drift.ObjectKey]:
        return {
            (*storage.CLAIM, each.name) for each in volumes.protected_claims(self._ctx.state.status)
        }

    async def _report(self, drifted: _DriftedObject) -> Outcome:
        entry, seen, _ = drifted
        message = f"{drifted.description}."
        if seen:
            state = seen.uid, seen.authorship, await self._present_autoscalers(entry)
            earlier, reported = self._memory.comparisons.get(entry.key, (None, ""))
            message = reported if earlier == state else await self._comparison(drifted)
            self._memory.comparisons[entry.key] = state, message
            is_unhealthy = (
                seen.health.state is not HealthState.HEALTHY and seen.health != UNREPORTED
            )
            if self._terse and is_unhealthy:  # `Ready` tells of this one.
                if message and message != reported:
                    self._ctx.events.warn("DriftDetected", message)
                return Done()
        if message:
            self._reports.append(DriftReport("DriftDetected", message))
        return Done()

    async def _present_autoscalers(self, entry: InventoryEntry) -> list[Autoscaler]:
        is_scalable = entry.key in self._memory.scaled or entry.autoscaled
        kind = await self._ctx.cluster.kind_in_any_version(entry) if is_scalable else None
        return await _autoscalers(self._ctx, entry, kind) if kind else []

    async def _comparison(self, drifted: _DriftedObject) -> str:
        """Describe how the live object differs. It is empty if, say, the edit has been undone."""
        try:
            _, prepared = await self._replay.prepare(drifted.entry)
            cluster = self._ctx.cluster.within(drifted.entry.namespace)
            live = await cluster.read(prepared.kind, drifted.entry.name)
        except ReplayError:
            return f"{drifted.description}."
        except ApiError as error:
            if not error.forbidden:
                raise
            return f"{drifted.description}."
        wanted = normalized(prepared.body)
        wanted = wanted | {"metadata": wanted["metadata"] | {"namespace": None}, "status": None}
        if live is None:
            return ""
        wanted = helm_adoption.as_written(self._ctx, wanted, live)
        autoscalers = []
        if replicas.would_change(wanted, live):
            self._memory.scaled.add(drifted.entry.key)
            autoscalers = await cluster.autoscalers(prepared.kind, drifted.entry.name)
        decision_inputs = ApplyInputs(autoscalers=autoscalers)
        paths = drift.changed_paths(wanted, live, decision_inputs)
        editors = editors_of(prepare(wanted, live, decision_inputs).body, live, is_whole=False)
        description = drifted.description if drifted.lost_autoscaler else drifted.edit_by(editors)
        return f"{description}: {listing(paths, 5)}." if paths else ""

    async def _is_instance_alive(self) -> bool:
        """Ask the server, since the watches may show its objects' deletion before its own."""
        if self._instance_lives is None:
            ctx = self._ctx
            body = await ctx.manager.client.find(INSTANCES.path(*ctx.key))
            metadata = body["metadata"] if body else {}
            is_same = metadata.get("uid") == ctx.state.metadata.uid
            self._instance_lives = is_same and "deletionTimestamp" not in metadata
        return self._instance_lives
