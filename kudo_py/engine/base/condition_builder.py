"""Builds the conditions of an Instance, a PlanRun, a typed object or an OperatorVersion."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from kudo_py.api.status import READY, RECONCILING, STALLED, Condition, Truth
from kudo_py.engine.base import times

READINESS = (READY, RECONCILING, STALLED)
"""The types of condition that kstatus reads."""

TransitionTimes = Mapping[tuple[str, str], str | None]
"""The `lastTransitionTime` of each stored condition, by its type and status."""


class ConditionDraft(NamedTuple):
    """A condition without its time and generation."""

    type: str
    status: Truth
    reason: str
    message: str


def not_ready(
    truth: Truth, reason: str, message: str, *, stalled: bool = False
) -> list[ConditionDraft]:
    """Return `Ready`, and beside it `Stalled` or `Reconciling` with the same reason."""
    return [
        ConditionDraft(READY, truth, reason, message),
        ConditionDraft(STALLED if stalled else RECONCILING, "True", reason, message),
    ]


def transition_times(stored: Iterable[Condition]) -> TransitionTimes:
    return {(each.type, each.status): each.last_transition_time for each in stored}


def build_conditions(
    drafts: Iterable[ConditionDraft], since: TransitionTimes, now: datetime, generation: int = 0
) -> tuple[Condition, ...]:
    """Return the conditions. One whose type and status are in `since` keeps its time."""
    return tuple(
        Condition(
            type=draft.type,
            status=draft.status,
            reason=draft.reason,
            message=draft.message,
            last_transition_time=since.get((draft.type, draft.status)) or times.format_time(now),
            observed_generation=generation,
        )
        for draft in drafts
    )
