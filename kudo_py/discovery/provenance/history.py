"""The history of an object's spec, whether it comes from a status or from the recorder."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus

from kudo_py.api.base import Json
from kudo_py.discovery.query import RouteError
from kudo_py.errors import listing

_LABEL = re.compile(r"[0-9]{1,18}(\.[0-9]{1,18})?")


@dataclass(frozen=True)
class HiddenSecret:
    """A placeholder for a secret value, which can only be compared with another placeholder."""

    identity: str


@dataclass(frozen=True)
class SpecRevision:
    """One revision of the spec."""

    label: str
    """The revision's number: `3`, or `3.1` for the first spec after 3 if it never completed."""
    time: str
    manager: str
    content: Json
    """The spec, shaped like the object so that a path in it is one that the user knows."""
    after_gap: bool
    """Whether specs may be missing just before it."""
    plans: Sequence[str] = ()
    outcome: str = ""
    message: str = ""

    def __str__(self) -> str:
        facts = (self.time, self.manager and f"by {self.manager}", self.outcome)
        return f"revision {self.label} ({', '.join(filter(None, facts))})".removesuffix(" ()")


@dataclass(frozen=True)
class SpecHistory:
    entries: Sequence[SpecRevision]
    """The revisions, oldest first."""
    notes: Sequence[str] = ()
    """Sentences that say what the history leaves out."""

    def position_of(self, label: str, parameter: str) -> int:
        """Return the index of a revision. `parameter` names the query parameter in errors."""
        labels = [each.label for each in self.entries]
        if label in labels:
            return labels.index(label)
        choices = f"Choose from: {listing(labels, 40)}."
        if not _LABEL.fullmatch(label):
            message = f'"{parameter}" must be a revision\'s number, not "{label[:50]}". {choices}'
            raise RouteError(HTTPStatus.BAD_REQUEST, message)
        raise RouteError(HTTPStatus.NOT_FOUND, f"No revision {label} is kept. {choices}")
