"""What checks and triggers add to an Instance's conditions."""

from collections.abc import Iterator

from kudo_py.api.automation_status import CheckState, TriggerStatus
from kudo_py.api.status import READY, TRIGGER_BLOCKED, InstanceStatus
from kudo_py.api.well_known import RECOVERY_TRIGGER
from kudo_py.engine.base.condition_builder import ConditionDraft, not_ready
from kudo_py.errors import listing, sentences

CHECK_FAILED = "CheckFailed"
CHECK_PENDING = "CheckPending"
RECOVERY_EXHAUSTED = "RecoveryExhausted"
TRIGGER_EXHAUSTED = "TriggerExhausted"
EXHAUSTED_REASONS = (RECOVERY_EXHAUSTED, TRIGGER_EXHAUSTED)


def failed_checks(status: InstanceStatus) -> str:
    """Return the messages of the checks that fail, or "" if none does."""
    failing = (each for each in status.checks if each.state.is_failing)
    return listing((each.message for each in failing), 3, " ")


def with_failed_checks(ready: ConditionDraft, status: InstanceStatus) -> ConditionDraft:
    """Name the failed checks in a `Ready` that something else has decided."""
    if ready.reason == CHECK_FAILED or not (failed := failed_checks(status)):
        return ready
    return ready._replace(message=sentences(ready.message, f"Also: {failed}"))


def pending_checks(status: InstanceStatus) -> list[ConditionDraft]:
    """Return the conditions while a check has no verdict for the completed revision."""
    names = [f'"{each.name}"' for each in status.checks if each.state is CheckState.PENDING]
    message = f"Waiting for check {listing(names, 5)} to pass."
    return not_ready("Unknown", CHECK_PENDING, message) if names else []


def exhausted(status: InstanceStatus, ready: ConditionDraft) -> list[ConditionDraft]:
    """Return `Ready` and `Stalled` if a trigger has reached its limit."""
    for name, entry in status.all_triggers.items():
        if entry.exhausted and (ready.status == "False" or name != RECOVERY_TRIGGER):
            unready, stalled = not_ready("False", *_exhaustion(name, entry), stalled=True)
            if ready.status != "False":
                return [unready, stalled]
            return [ready, stalled._replace(message=f"{stalled.message} {READY}: {ready.message}")]
    return []


def blocked_triggers(status: InstanceStatus) -> list[ConditionDraft]:
    """Return `TriggerBlocked` if a trigger cannot fire, whatever decides `Ready`."""
    if not (found := list(trigger_problems(status).values())):
        return []
    message = listing((message for _, message in found), 3, " ")
    return [ConditionDraft(TRIGGER_BLOCKED, "True", found[0][0], message)]


def trigger_problems(status: InstanceStatus) -> dict[str, tuple[str, str]]:
    """Return the reason and the message of each trigger that cannot fire."""
    return {
        name: _exhaustion(name, entry) if entry.exhausted else (entry.reason, entry.message)
        for name, entry in status.all_triggers.items()
        if entry.exhausted or entry.reason
    }


def news_between(before: InstanceStatus, after: InstanceStatus) -> Iterator[tuple[str, str, bool]]:
    """Yield the reason and message of each change worth an event, and whether it is a warning."""
    states = {each.name: each.state for each in before.checks}
    for check in after.checks:
        was = states.get(check.name, CheckState.PENDING)
        if check.state.is_failing and check.state is not was:
            yield CHECK_FAILED, check.message, True
        elif check.state is CheckState.PASSED and was.is_failing:
            yield "CheckPassed", f'Check "{check.name}" passes again.', False
    for name, entry in after.all_triggers.items():
        if entry.firings != before.all_triggers.get(name, TriggerStatus()).firings:
            yield "TriggerFired", f'Trigger "{name}" has fired.', False
    earlier = trigger_problems(before)
    for name, (reason, message) in trigger_problems(after).items():
        if name not in earlier or earlier[name][0] != reason:
            yield reason, message, True


def _exhaustion(name: str, entry: TriggerStatus) -> tuple[str, str]:
    runs = f"{entry.runs} runs" if entry.runs != 1 else "1 run"
    again = "or a change of spec has completed. To run its plan now, use `kudo plan trigger`."
    if name == RECOVERY_TRIGGER:
        stopped = f"It is still unhealthy after {runs} of its recovery plan."
        return RECOVERY_EXHAUSTED, f"{stopped} Recovery resumes once it has been healthy, {again}"
    stopped = f'Trigger "{name}" has stopped, since its `when` is still true after {runs}.'
    return TRIGGER_EXHAUSTED, f"{stopped} It resumes once that has been false, {again}"
