"""The lines of a preview: what a task would do, as `kudo diff` shows it."""

from dataclasses import dataclass
from enum import StrEnum


class Action(StrEnum):
    """The word that starts a line."""

    CREATE = "create"
    CHANGE = "change"
    REPLACE = "replace"
    DELETE = "delete"
    PRUNE = "prune"
    RUN = "run"
    WAIT = "wait"
    LEAVE = "unchanged"
    SKIP = "skip"
    NOTE = "note"
    UNKNOWN = "not checked"
    FAIL = "would fail"


@dataclass(frozen=True)
class Effect:
    """One line, such as "create: ConfigMap db", with the details that are shown below it."""

    action: Action
    subject: str
    diff: tuple[str, ...] = ()
    restarts: tuple[str, ...] = ()
    """The names of the pods that would restart."""
