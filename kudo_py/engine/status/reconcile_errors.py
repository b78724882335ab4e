"""When an error that escapes a reconcile is shown, and the status that shows it."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from kudo_py.api.base import Json
from kudo_py.api.status import RECONCILING, STALLED
from kudo_py.engine.base.condition_builder import READINESS, build_conditions, not_ready
from kudo_py.engine.base.limits import clipped
from kudo_py.engine.kudo_compat.migration import stored_status_needs_migration
from kudo_py.engine.spec.desired_state import Blocker

RECONCILE_ERROR = "ReconcileError"

_GRACE = timedelta(seconds=30)
_MIN_FAILURES = 3
# An error's text may differ at each try, and each new text costs a write and an event.
_REWORD_AFTER = timedelta(minutes=10)


@dataclass(frozen=True)
class ErrorStreak:
    """The reconciles of one object that have failed in a row."""

    since: datetime
    failures: int = 0
    shown: Blocker | None = None
    shown_at: datetime | None = None

    def has_lasted(self, now: datetime) -> bool:
        return self.failures >= _MIN_FAILURES and abs(now - self.since) >= _GRACE


def after_failure(streak: ErrorStreak | None, now: datetime) -> ErrorStreak:
    return replace(streak, failures=streak.failures + 1) if streak else ErrorStreak(now, 1)


def with_message(streak: ErrorStreak, message: str, now: datetime) -> ErrorStreak:
    """Return the streak with what the status should say.

    It is `Stalled` once the error has lasted.
    """
    stalled = streak.has_lasted(now)
    if streak.shown and streak.shown_at and abs(now - streak.shown_at) < _REWORD_AFTER:
        return replace(streak, shown=replace(streak.shown, stalled=stalled))
    return replace(streak, shown=Blocker(RECONCILE_ERROR, clipped(message), stalled), shown_at=now)


def is_shown(body: Json, error: Blocker) -> bool:
    """Return whether the object's status reports the error already, in whatever words."""
    wanted = STALLED if error.stalled else RECONCILING, error.reason, body["metadata"]["generation"]
    return any(
        (each["type"], each["reason"], each.get("observedGeneration")) == wanted
        for each in body.get("status", {}).get("conditions", ())
    )


def status_patch(body: Json, error: Blocker, now: datetime) -> Json:
    """Return a merge patch of readiness alone. It parses no model, since that may be what fails."""
    status, generation = body.get("status", {}), body["metadata"]["generation"]
    stored = status.get("conditions", ())
    since = {(each["type"], each["status"]): each.get("lastTransitionTime") for each in stored}
    drafts = not_ready("False", error.reason, error.message, stalled=error.stalled)
    readiness = (each.to_json() for each in build_conditions(drafts, since, now, generation))
    others = (each for each in stored if each["type"] not in READINESS)
    patch: Json = {"conditions": [*readiness, *others]}
    # Until it is taken over from KUDO, that field tells whether its spec was edited since.
    if not stored_status_needs_migration(status):
        patch["observedGeneration"] = generation
    return {"metadata": {"resourceVersion": body["metadata"]["resourceVersion"]}, "status": patch}
