"""Judges each trigger, and creates, confirms or withdraws its PlanRun."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from kudo_py.api import well_known
from kudo_py.api.automation_status import TriggerStatus
from kudo_py.api.base import Json
from kudo_py.api.plan_run import PlanRun
from kudo_py.controller.cache.automation import AutomationMemory
from kudo_py.controller.cache.plan_runs import PLAN_RUNS
from kudo_py.controller.context import plan_run_sync
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.instance.automation.expressions import Expressions, Value
from kudo_py.engine.automation import firing
from kudo_py.engine.automation.checks import any_has_failed
from kudo_py.engine.automation.firing import Action
from kudo_py.engine.automation.observations import Observations
from kudo_py.engine.automation.verdicts import Stopwatch, Unusable, Verdict
from kudo_py.engine.base.canonical import same
from kudo_py.engine.base.outcome import Retry
from kudo_py.engine.scheduling import triggered_runs
from kudo_py.engine.scheduling.schedules import PLAN_RUN_REFUSED
from kudo_py.engine.spec.declarations.automation import ParsedTrigger, triggers_of
from kudo_py.engine.spec.inputs import why_rejected
from kudo_py.kube import ApiError

_LEAK = (
    "Its inputs hold a secret value, which anyone could read in the PlanRun. Pass a name instead."
)


async def judge(
    ctx: ReconcileContext,
    expressions: Expressions,
    memory: AutomationMemory,
    observations: Observations,
) -> None:
    triggers = triggers_of(expressions.parsed_version.spec)
    await withdraw_strays(ctx, {each.name for each in triggers})
    for trigger in triggers:
        await _Trigger(ctx, expressions, memory, observations, trigger).judge()


async def withdraw_strays(ctx: ReconcileContext, triggers: Collection[str]) -> None:
    """Withdraw the queued PlanRuns that none of these triggers has made for this Instance."""
    for each in triggered_runs.queued(ctx.plan_runs, ctx.state.status):
        trigger = each.metadata.labels[well_known.TRIGGER]
        if not triggered_runs.owned_by(trigger, ctx.state.metadata, [each]):
            await _withdraw(ctx, each, "it is a copy, from before a restore or a reinstall.")
        elif trigger not in triggers:
            await _withdraw(ctx, each, "its trigger is gone, or cannot be judged.")


async def _withdraw(ctx: ReconcileContext, plan_run: PlanRun, why: str) -> None:
    status = triggered_runs.withdrawn(plan_run, why, ctx.clock.now())
    await plan_run_sync.set_status(ctx.manager, plan_run, status)


@dataclass(frozen=True)
class _Trigger:
    ctx: ReconcileContext
    expressions: Expressions
    memory: AutomationMemory
    observations: Observations
    trigger: ParsedTrigger

    async def judge(self) -> None:
        ctx, name = self.ctx, self.trigger.name
        verdict = await self._verdict()
        own, status, now = self._own_plan_runs(), ctx.state.status, ctx.clock.now()
        current = triggered_runs.unended(own, status)
        decision = firing.decide(
            self.trigger,
            triggered_runs.caught_up(self._entry, own, status, now),
            self.memory.holding.get(name, Stopwatch()),
            verdict,
            triggered_runs.activity_of(name, current, status),
            now,
            suspended=ctx.state.as_read.spec.suspend,
        )
        self.memory.holding[name] = decision.stopwatch
        self._record(decision.entry)
        if decision.due_at:
            ctx.clock.requeue_at(decision.due_at)
        if decision.action is Action.FIRE:
            await self._fire()
        elif current and decision.action is Action.CONFIRM:
            await self._confirm_if_current(current)
        elif current and decision.action is Action.WITHDRAW:
            why = (
                "the Instance is suspended." if verdict is True else "its trigger no longer holds."
            )
            await self._withdraw(current, why)

    async def _verdict(self) -> Verdict:
        if path := self.trigger.path:
            return await self.expressions.verdict(
                (*path, "when"), self.trigger.when, self.observations
            )
        verdicts = list(self.observations.checks.values())
        return bool(self.observations.unhealthy) or any_has_failed(
            self.ctx.state.status.checks, verdicts
        )

    async def _inputs(self) -> Json | None:
        """Return the inputs, or None if they are not known yet or must not be used."""
        trigger = self.trigger
        path = (*trigger.path, "inputs")
        match await self.expressions.values(path, trigger.inputs, self.observations):
            case Value(inputs) if self.ctx.redactor.holds_secret(inputs):
                self._block(firing.INPUTS_REFUSED, _LEAK)
            case Value(inputs):
                version = self.expressions.parsed_version
                if not (why := why_rejected(version, trigger.plan, inputs)):
                    return dict(inputs)
                self._block(firing.INPUTS_REFUSED, why)
            case Unusable(message):
                self._block(firing.INPUTS_REFUSED, message)
        return None

    async def _fire(self) -> None:
        ctx, trigger, manager = self.ctx, self.trigger, self.ctx.manager
        if (inputs := await self._inputs()) is None:
            return
        metadata = ctx.state.metadata
        name = triggered_runs.next_name(trigger.name, self._entry, metadata, self._own_plan_runs())
        manifest = triggered_runs.manifest(name, trigger, inputs, ctx.state.instance)
        try:
            body = await manager.client.create(PLAN_RUNS.path(metadata.namespace), manifest)
        except ApiError as error:
            if not (error.conflict and await self._finds_own(name)):
                self._block(PLAN_RUN_REFUSED, f"Its PlanRun was refused: {error}")
            ctx.findings.retries.append(Retry(str(error), error.retry_after))
            return
        manager.caches.plan_runs.put(body)
        self._record(triggered_runs.fired(self._entry, name, ctx.clock.now()))
        self._confirm(body["metadata"]["uid"])

    async def _finds_own(self, name: str) -> bool:
        """Read a PlanRun that an earlier controller may have made, ahead of the watch."""
        manager = self.ctx.manager
        if body := await manager.client.find(PLAN_RUNS.path(self.ctx.key[0], name)):
            manager.caches.plan_runs.put(body)
        return any(each.metadata.name == name for each in self._own_plan_runs())

    async def _confirm_if_current(self, plan_run: PlanRun) -> None:
        inputs = await self._inputs()
        if inputs is not None and same(inputs, plan_run.spec.inputs):
            self._confirm(plan_run.metadata.uid)
        elif inputs is not None or self._entry.reason == firing.INPUTS_REFUSED:
            await self._withdraw(plan_run, "its inputs are out of date.")

    def _confirm(self, uid: str) -> None:
        confirmed = self.ctx.findings.confirmed
        self.ctx.findings.confirmed = replace(confirmed, uids=confirmed.uids | {uid})

    async def _withdraw(self, plan_run: PlanRun, why: str) -> None:
        await _withdraw(self.ctx, plan_run, why)
        self._record(self._entry.replace(plan_run=""))
        self.ctx.manager.queue.add(self.ctx.key)  # It may be due again.

    def _own_plan_runs(self) -> list[PlanRun]:
        ctx = self.ctx
        return triggered_runs.owned_by(self.trigger.name, ctx.state.metadata, ctx.plan_runs)

    @property
    def _entry(self) -> TriggerStatus:
        return firing.entry_of(self.ctx.state.status, self.trigger.name)

    def _record(self, entry: TriggerStatus) -> None:
        self.ctx.state.update(firing.with_entry, self.trigger.name, entry)

    def _block(self, reason: str, why: str) -> None:
        why = self.ctx.redactor.redact(why)
        self._record(firing.blocked(self._entry, self.trigger.name, reason, why))
