"""Keeps the end of what commands print in the status, within fixed limits."""

import re

from kudo_py.api.progress import PlanStatus
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.limits import MAX_LOG_BYTES, MAX_PLAN_LOG_BYTES, MAX_STEP_LOG_BYTES
from kudo_py.engine.base.plan_steps import Position, steps_of
from kudo_py.engine.runs import progress

_CUT = "[...]"
# Escapes would act on the terminal of whoever reads the log, and JSON spends 6 bytes on each.
_UNPRINTABLE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def tail(text: str, max_bytes: int) -> str:
    """Return the end of the text, without control characters."""
    data = _UNPRINTABLE.sub("", text).encode()
    if len(data) <= max_bytes:
        return data.decode()
    room = max_bytes - len(_CUT)
    return _CUT + data[-room:].decode(errors="ignore") if room > 0 else ""


def entry(heading: str, output: str, errors: str) -> str:
    """Format one command's log. The heading and part of both streams survive any length."""
    streams = [each.rstrip("\n") for each in (output, errors) if each.strip()]
    room = (MAX_STEP_LOG_BYTES - len(heading.encode()) - 16) // max(len(streams), 1)
    return "\n".join([f"--- {heading}", *(tail(each, room) for each in streams), ""])


def with_entry(status: InstanceStatus, plan: str, position: Position, text: str) -> InstanceStatus:
    """Append to a step's log, shortening those of the earliest steps and oldest runs to fit."""
    plans, room = dict(status.plan_status), MAX_LOG_BYTES
    latest_first = sorted(plans, key=lambda name: plans[name].last_updated_timestamp or "")[::-1]
    for name in dict.fromkeys((plan, *latest_first)):
        logs = {at: step.log for at, _, step in reversed([*steps_of(plans[name])]) if step.log}
        if name == plan:
            logs = {position: logs.pop(position, "") + text, **logs}
        plan_room = min(MAX_PLAN_LOG_BYTES, room)
        for at, log in logs.items():
            kept = tail(log, min(MAX_STEP_LOG_BYTES, plan_room))
            plan_room, room = plan_room - len(kept.encode()), room - len(kept.encode())
            plans[name] = _with_log(plans[name], at, kept)
    return status.replace(plan_status=plans)


def _with_log(plan: PlanStatus, position: Position, log: str) -> PlanStatus:
    """Set a step's log. `progress.with_step` would revive a plan that has been stopped."""
    phase = plan.phases[position.phase]
    steps = progress.replaced(
        phase.steps, position.step, phase.steps[position.step].replace(log=log)
    )
    return plan.replace(
        phases=progress.replaced(plan.phases, position.phase, phase.replace(steps=steps))
    )
