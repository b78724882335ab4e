"""Decides when a check passes or fails, and keeps the status's entries in step with the package."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from kudo_py.api.automation import Check
from kudo_py.api.automation_status import CheckState, CheckStatus, TriggerStatus
from kudo_py.api.operator_version import OperatorVersionSpec
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.automation.verdicts import Stopwatch, Unusable, Verdict
from kudo_py.engine.base import times
from kudo_py.engine.base.limits import clipped
from kudo_py.engine.spec.declarations.automation import wait_of

_FIGURE = re.compile(r"(?<![\w-])[0-9][0-9.]*")  # Not a part of a name, as in db-1.
# Each is a write, and a cause may change with every result of a probe.
_REWORDING_INTERVAL = timedelta(seconds=30)


def is_watched(spec: OperatorVersionSpec) -> bool:
    return bool(spec.checks or spec.triggers or spec.recovery)


def for_completed_revision(status: InstanceStatus, spec: OperatorVersionSpec) -> InstanceStatus:
    """Begin anew after a revision has completed, whose version is `spec`.

    Each check has to pass again, and each trigger gets its full number of runs.
    """
    has_state = spec.checks or spec.triggers or (spec.recovery and status.recovery)
    number = status.completed.number if status.completed and has_state else 0
    has_each_check = [each.name for each in status.checks] == [each.name for each in spec.checks]
    if number == status.checked_revision and has_each_check:
        return status
    failing = {each.name: each for each in status.checks if each.state.is_failing}

    def renewed(entry: TriggerStatus) -> TriggerStatus:
        # A status from before `checkedRevision` existed counts for the revision that it has.
        return entry.replace(runs=0, exhausted=False) if status.checked_revision else entry

    pending = (CheckStatus(name=each.name, state=CheckState.PENDING) for each in spec.checks)
    names = {each.name for each in spec.triggers}
    return status.replace(
        checked_revision=number,
        checks=tuple(failing.get(each.name, each) for each in pending),
        triggers={name: renewed(each) for name, each in status.triggers.items() if name in names},
        recovery=renewed(status.recovery) if status.recovery and spec.recovery else None,
    )


def without_passes(status: InstanceStatus) -> InstanceStatus:
    """Stop saying that checks pass, while they cannot be judged."""
    checks = (
        each if each.state.is_failing else CheckStatus(name=each.name, state=CheckState.PENDING)
        for each in status.checks
    )
    return status.replace(checks=tuple(checks))


def timed(stopwatch: Stopwatch, verdict: Verdict, now: datetime) -> Stopwatch:
    """Return the stopwatch of how long a check has not been fine."""
    return stopwatch.after(None if verdict is None else verdict is not True, now)


def fails_at(check: Check, stopwatch: Stopwatch) -> datetime | None:
    return stopwatch.reaches(wait_of(check.for_duration))


def next_state(
    state: CheckState, verdict: Verdict, due: datetime | None, now: datetime
) -> CheckState:
    """Return a check's state. It passes at once, and fails only when that is `due`."""
    if verdict is True:
        return CheckState.PASSED
    if verdict is None or not (state.is_failing or (due and due <= now)):
        return state
    return CheckState.ERROR if isinstance(verdict, Unusable) else CheckState.FAILED


def entry_for(name: str, state: CheckState, message: str, now: datetime) -> CheckStatus:
    since = times.format_time(now)
    return CheckStatus(name=name, state=state, message=clipped(message), since=since)


def with_entry(status: InstanceStatus, entry: CheckStatus) -> InstanceStatus:
    return status.replace(
        checks=tuple(entry if each.name == entry.name else each for each in status.checks)
    )


def rewording_due(
    stored: str, message: str, last: datetime | None, now: datetime
) -> datetime | None:
    """Return when to replace a failing check's message. `last` is when that was last done.

    It is None if the stored message and the new one differ only in figures, such as a lag.
    """
    if _FIGURE.sub("", stored) == _FIGURE.sub("", clipped(message)):
        return None
    return last + _REWORDING_INTERVAL if last and abs(now - last) < _REWORDING_INTERVAL else now


def any_has_failed(entries: Sequence[CheckStatus], verdicts: Sequence[Verdict]) -> bool | None:
    """Return whether a check has failed, and still does. One that raises has not.

    It is None while a check has no verdict, or is within its `for`.
    """
    pairs = zip(entries, verdicts, strict=True)
    if any(entry.state is CheckState.FAILED and verdict is False for entry, verdict in pairs):
        return True
    return None if any(verdict is None or verdict is False for verdict in verdicts) else False
