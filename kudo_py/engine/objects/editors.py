"""Who made an edit, and when, as far as `managedFields` tell.

Whoever sets a field takes it over. Whoever only removes one may leave no trace at all.
"""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from kudo_py.api.base import Json
from kudo_py.engine.base import times
from kudo_py.engine.base.canonical import same
from kudo_py.engine.objects.managed_fields import fields_of, owned_names, select, with_fields

_JUST_NOW = timedelta(seconds=10)
_WRITTEN = re.compile(r"(?P<time>[-0-9]{10}T[:0-9]{8}Z)( (?P<manager>.{1,128}))?")


class Editor(NamedTuple):
    """Who made an edit, and when."""

    manager: str
    """Empty if it is not known. The time is then when the edit was noticed."""
    time: str

    def __str__(self) -> str:
        return f"{self.time} {self.manager}".rstrip()

    @classmethod
    def of(cls, text: str) -> "Editor | None":
        found = _WRITTEN.fullmatch(text)
        return cls(found["manager"] or "", found["time"]) if found else None


def editor_of(
    managed: Iterable[Json], before: Json, after: Json, since: str, now: datetime
) -> Editor:
    """Return who changed `before` into `after`, and when.

    `before` and `after` are the same parts of the object. `before` was written at `since`.
    """
    entries = [each for each in managed if each.get("manager") and after.keys() & owned_names(each)]
    writers = [each for each in entries if _owns_a_change(fields_of(each), before, after)]
    if not writers and not same(before, after):
        lately = max(since, times.stamp(now - _JUST_NOW))
        writers = [each for each in entries if each.get("time", "") > lately]
    # A write through the scale subresource has no time.
    editors = (Editor(each["manager"], each.get("time") or times.stamp(now)) for each in writers)
    return max(editors, key=lambda each: each.time, default=Editor("", times.stamp(now)))


def spec_entries(managed: Iterable[Json]) -> list[Json]:
    """Reduce the entries to what it takes to find who edited the spec."""
    return [
        with_fields({"manager": each["manager"], "time": each.get("time", "")}, {"f:spec": fields})
        for each in managed
        if each.get("manager") and (fields := fields_of(each).get("f:spec"))
    ]


def _owns_a_change(fields: Json, before: Any, after: Any) -> bool:
    if after is None or same(before, after):
        return False
    if not fields:  # Whoever made a map still owns it when others have taken all its fields.
        return not (isinstance(before, dict) and isinstance(after, dict))
    return any(
        _owns_a_change(inner, _member(before, key), _member(after, key))
        for key, inner in fields.items()
    )


def _member(value: Any, step: str) -> Any:
    """Return the part of the value that a step names. The step `.` stands for mere existence."""
    if step == ".":
        return None if value is None else True
    return next(iter(select(step, value, has_defaults=True)), None)
