"""Putting right, or reporting, the objects that someone else has edited or deleted."""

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


class _Suspect(NamedTuple):
    entry: InventoryEntry
    seen: Observed | None
    """None if it is gone."""
    lost_autoscaler: bool = False

    @property
    def deed(self) -> str:
        if self.seen is None:
            return f"{self.entry} was deleted"
        if self.lost_autoscaler:
            return f"{self.entry} was scaled by an autoscaler that is gone"
        return self.edit_by(())

    def edit_by(self, editors: Sequence[str]) -> str:
        return f"{self.entry} was edited" + (f" by {listing(editors, 3)}" if editors else "")


async def correct(ctx: ReconcileContext) -> Outcome:
    """It makes no request unless a watch has shown that something is amiss."""
    if ctx.state.instance.spec.suspend:
        ctx.findings.drift = None
        return Done()
    suspects = await _suspects(ctx)
    remembered = ctx.manager.memory[ctx.key]
    memory, remembered.drift = remembered.drift or DriftState(), None
    if not suspects and not memory.backoffs:
        ctx.findings.drift = None
        return Done()
    remembered.drift = memory
    if await ctx.manager.caches.terminating_namespaces.matches(
        ctx.state.metadata.namespace, ctx.key
    ):
        return Done()
    parsed_version, instance = await _installed(ctx), ctx.state.instance
    mender = _Mender(ctx, memory, terse=drift.is_reported_by_default(instance, parsed_version))
    outcome = await mender.treat(suspects, drift.mode_of(instance, parsed_version))
    ctx.findings.drift = mender.note()
    return outcome


async def _suspects(ctx: ReconcileContext) -> list[_Suspect]:
    found = await ctx.observer.scan(drift.checked_entries(ctx.state.status))
    suspects = [_Suspect(entry, None) for entry in found.missing]
    for entry, kind, seen in found.present:
        is_edited = observed.looks_edited(entry, seen)
        if seen.held_by is not None or not (is_edited or entry.autoscaled):
            continue
        if entry.autoscaled and not await _autoscalers(ctx, entry, kind):
            suspects.append(_Suspect(entry, seen, lost_autoscaler=True))
        elif is_edited:
            suspects.append(_Suspect(entry, seen))
    return sorted(suspects, key=lambda each: apply_order(each.entry.ref.to_json()))


async def _autoscalers(
    ctx: ReconcileContext, entry: InventoryEntry, kind: Kind
) -> list[Autoscaler]:
    """Return what the watches know. A change to it calls for another reconcile."""
    cluster = ctx.cluster.within(entry.namespace)
    return await cluster.autoscalers(kind, entry.name, rediscover=False)


async def _installed(ctx: ReconcileContext) -> ParsedVersion | None:
    completed = ctx.state.status.completed
    installed = completed and await ctx.manager.caches.snapshots.target_of(completed, ctx.key)
    return installed.parsed_version if installed else ctx.parsed_version


class _Mender:
    def __init__(self, ctx: ReconcileContext, memory: DriftState, *, terse: bool) -> None:
        self._terse = terse
        self._ctx = ctx
        self._memory = memory
        self._replay = Replay(ctx)
        self._remarks: list[DriftReport] = []
        self._instance_lives: bool | None = None

    async def treat(self, suspects: list[_Suspect], mode: DriftMode) -> Outcome:
        memory, keys = self._memory, {each.entry.key for each in suspects}
        memory.backoffs = {
            key: fight
            for key, fight in memory.backoffs.items()
            if now() < fight.ends and not times.is_ahead(times.format_deadline(fight.last), now())
        }
        memory.comparisons = {key: was for key, was in memory.comparisons.items() if key in keys}
        treat = self._repair if mode == "repair" else self._report
        outcomes = [await treat(suspect) for suspect in suspects]
        for (_, kind, name), fight in memory.backoffs.items():
            self._ctx.clock.requeue_at(fight.ends)
            if fight.is_throttled:
                advice = "Stop that, or leave the field out of the template."
                cause = f"Something keeps changing {kind} {name}, so its repairs are slowed down."
                self._remarks.insert(0, DriftReport("Contested", f"{cause} {advice}"))
        return worst(outcomes)

    def note(self) -> DriftReport | None:
        if not self._remarks:
            return None
        return DriftReport(
            self._remarks[0].reason, listing((each[1] for each in self._remarks), 5, " ")
        )

    async def _repair(self, suspect: _Suspect) -> Outcome:
        entry, fight = suspect.entry, self._memory.backoffs.get(suspect.entry.key)
        if suspect.seen is None and entry.key in self._lost_claims():  # `Stalled` tells of it.
            return Done()
        if fight and fight.next_repair > now():
            self._ctx.clock.requeue_at(fight.next_repair)
            return Done()
        if suspect.seen is None and not await self._is_instance_alive():
            return Done()
        started = now()
        outcome = await self._replay.apply(entry)
        if isinstance(outcome, Unchanged):  # A placeholder was filled, or an edit undone.
            return Done()
        if isinstance(outcome, Done):
            self._memory.backoffs[entry.key] = drift.after_repair(fight, started)
            deed = suspect.deed
            # One that has lost our labels only seemed to be deleted.
            if isinstance(outcome, Changed) and not suspect.lost_autoscaler:
                deed = suspect.edit_by(outcome.editors)
            self._ctx.events.inform("DriftRepaired", f"{deed}, and has been put back.")
        elif not isinstance(outcome, Waiting):
            self._remarks.append(DriftReport("RepairFailed", f"{suspect.deed}. {outcome.message}"))
        return outcome if isinstance(outcome, Retry | Blocked) else Done()

    def _lost_claims(self) -> set[drift.ObjectKey]:
        return {
            (*storage.CLAIM, each.name) for each in volumes.protected_claims(self._ctx.state.status)
        }

    async def _report(self, suspect: _Suspect) -> Outcome:
        entry, seen, _ = suspect
        remark = f"{suspect.deed}."
        if seen:
            state = seen.uid, seen.authorship, await self._present_autoscalers(entry)
            earlier, said = self._memory.comparisons.get(entry.key, (None, ""))
            remark = said if earlier == state else await self._comparison(suspect)
            self._memory.comparisons[entry.key] = state, remark
            is_unhealthy = (
                seen.health.state is not HealthState.HEALTHY and seen.health != UNREPORTED
            )
            if self._terse and is_unhealthy:  # `Ready` tells of this one.
                if remark and remark != said:
                    self._ctx.events.warn("DriftDetected", remark)
                return Done()
        if remark:
            self._remarks.append(DriftReport("DriftDetected", remark))
        return Done()

    async def _present_autoscalers(self, entry: InventoryEntry) -> list[Autoscaler]:
        is_scalable = entry.key in self._memory.scaled or entry.autoscaled
        kind = await self._ctx.cluster.kind_in_any_version(entry) if is_scalable else None
        return await _autoscalers(self._ctx, entry, kind) if kind else []

    async def _comparison(self, suspect: _Suspect) -> str:
        """Empty if it is as it should be, as when an edit has been undone."""
        try:
            _, prepared = await self._replay.prepare(suspect.entry)
            cluster = self._ctx.cluster.within(suspect.entry.namespace)
            live = await cluster.read(prepared.kind, suspect.entry.name)
        except ReplayError:
            return f"{suspect.deed}."
        except ApiError as error:
            if not error.forbidden:
                raise
            return f"{suspect.deed}."
        wanted = normalized(prepared.body)
        wanted = wanted | {"metadata": wanted["metadata"] | {"namespace": None}, "status": None}
        if live is None:
            return ""
        wanted = helm_adoption.as_written(self._ctx, wanted, live)
        autoscalers = []
        if replicas.would_change(wanted, live):
            self._memory.scaled.add(suspect.entry.key)
            autoscalers = await cluster.autoscalers(prepared.kind, suspect.entry.name)
        decision_inputs = ApplyInputs(autoscalers=autoscalers)
        paths = drift.changed_paths(wanted, live, decision_inputs)
        editors = editors_of(prepare(wanted, live, decision_inputs).body, live, is_whole=False)
        deed = suspect.deed if suspect.lost_autoscaler else suspect.edit_by(editors)
        return f"{deed}: {listing(paths, 5)}." if paths else ""

    async def _is_instance_alive(self) -> bool:
        """The watches may tell of its objects' deletion before they tell of its own."""
        if self._instance_lives is None:
            ctx = self._ctx
            body = await ctx.manager.client.find(INSTANCES.path(*ctx.key))
            metadata = body["metadata"] if body else {}
            is_same = metadata.get("uid") == ctx.state.metadata.uid
            self._instance_lives = is_same and "deletionTimestamp" not in metadata
        return self._instance_lives
