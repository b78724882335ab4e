"""Judges each check, and records a change of its verdict or of its cause."""

from dataclasses import replace

from kudo_py.api.automation import Check
from kudo_py.api.automation_status import CheckState, CheckStatus
from kudo_py.controller.cache.automation import AutomationMemory
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.instance.automation.expressions import Expressions
from kudo_py.engine.automation import checks
from kudo_py.engine.automation.observations import Observations
from kudo_py.engine.automation.verdicts import Stopwatch, Unusable, Verdict
from kudo_py.engine.base.limits import clipped


async def judge(
    ctx: ReconcileContext,
    expressions: Expressions,
    memory: AutomationMemory,
    observations: Observations,
) -> dict[str, Verdict]:
    """Return each check's verdict now, without its `for`."""
    verdicts: dict[str, Verdict] = {}
    for index, check in enumerate(expressions.parsed_version.spec.checks):
        seen = replace(observations, checks=dict(verdicts))
        verdict = await expressions.verdict(("checks", index, "ok"), check.ok, seen)
        verdicts[check.name], now = verdict, ctx.clock.now()
        stopwatch = checks.timed(memory.failing.get(check.name, Stopwatch()), verdict, now)
        memory.failing[check.name] = stopwatch
        stored, due = ctx.state.status.checks[index].state, checks.fails_at(check, stopwatch)
        state = checks.next_state(stored, verdict, due, now)
        if state is not stored:
            message = await _message(expressions, index, check, verdict, seen)
            ctx.state.update(checks.with_entry, checks.entry_for(check.name, state, message, now))
        elif state is CheckState.FAILED and verdict is False:
            message = await _message(expressions, index, check, verdict, seen)
            if expressions.is_known(("checks", index, "message"), seen):
                _reword(ctx, memory, ctx.state.status.checks[index], message)
        elif due and not state.is_failing:
            ctx.clock.requeue_at(due)
    return verdicts


def _reword(
    ctx: ReconcileContext, memory: AutomationMemory, entry: CheckStatus, message: str
) -> None:
    """Store the message of a check that goes on failing, if it now names another cause."""
    now = ctx.clock.now()
    due = checks.rewording_due(entry.message, message, memory.reworded.get(entry.name), now)
    if due == now:
        memory.reworded[entry.name] = now
        ctx.state.update(checks.with_entry, entry.replace(message=clipped(message)))
    elif due:
        ctx.clock.requeue_at(due)


async def _message(
    expressions: Expressions, index: int, check: Check, verdict: Verdict, seen: Observations
) -> str:
    subject = f'Check "{check.name}"'
    if isinstance(verdict, Unusable):
        return f"{subject} cannot be evaluated. {verdict.message}"
    if verdict:
        return ""
    text = check.message and await expressions.message(("checks", index, "message"), seen)
    if isinstance(text, Unusable):
        return f"{subject} has failed, and its message cannot be rendered. {text.message}"
    return text or f"{subject} has failed."
