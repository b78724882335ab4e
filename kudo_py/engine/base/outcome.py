"""What a task reports when it has done all it can for now."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kudo_py.errors import listing


@dataclass(frozen=True)
class Done:
    message: str = ""


@dataclass(frozen=True)
class Waiting:
    """The task waits for the cluster. A watch event starts the next reconcile."""

    message: str
    stuck: bool = False
    """Whether it waits for a pod that cannot run, rather than for work that is under way."""


@dataclass(frozen=True)
class Retry:
    """A transient error. `after` is the least number of seconds before the next try."""

    message: str
    after: float = 0
    forbidden: bool = False


@dataclass(frozen=True)
class Blocked:
    """A person must change something outside the Instance, and then the run goes on."""

    reason: str
    message: str


@dataclass(frozen=True)
class Failed:
    """A failure that ends the run, unless its step has retries left."""

    reason: str
    message: str
    final: bool = False
    """Whether trying again would be in vain, or unsafe."""


Outcome = Done | Waiting | Retry | Blocked | Failed

_WORST_FIRST = (Failed, Blocked, Retry, Waiting, Done)


def worst(outcomes: Sequence[Outcome]) -> Outcome:
    """Return the outcome of a step, from those of its tasks."""
    outcome = min(outcomes, key=_rank, default=Done())
    if isinstance(outcome, Waiting):
        waits = [each for each in outcomes if isinstance(each, Waiting) and each.message]
        messages = dict.fromkeys(each.message for each in waits)
        is_stuck = bool(waits) and all(each.stuck for each in waits)
        return Waiting(listing(messages, limit=3, separator="; "), is_stuck)
    return outcome


def _rank(outcome: Outcome) -> int:
    """Rank an outcome, the worst lowest.

    A final failure comes first, or another beside it would earn the step a further try.
    """
    is_final = isinstance(outcome, Failed) and outcome.final
    ranks = (rank for rank, kind in enumerate(_WORST_FIRST) if isinstance(outcome, kind))
    return -1 if is_final else next(ranks)


def with_subject(subject: str, outcome: Outcome) -> Outcome:
    """Prefix the outcome's message with its subject."""
    return replace(outcome, message=f"{subject}: {outcome.message}")
