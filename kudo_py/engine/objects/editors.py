"""Who made an edit, and when, as far as `managedFields` tell.

Whoever sets a field takes it over. Whoever only removes one may leave no trace at all.
"""

import json
import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from kudo_py.api.base import Json
from kudo_py.engine.base import times
from kudo_py.engine.base.canonical import same

_JUST_NOW = timedelta(seconds=10)
_WRITTEN = re.compile(r"(?P<time>[-0-9]{10}T[:0-9]{8}Z)( (?P<manager>.{1,128}))?")


class Editor(NamedTuple):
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
    entries = [each for each in managed if after.keys() & _own_fields(each)]
    writers = [each for each in entries if _owns_a_change(each["fieldsV1"], before, after)]
    if not writers and not same(before, after):
        lately = max(since, times.stamp(now - _JUST_NOW))
        writers = [each for each in entries if each.get("time", "") > lately]
    # A write through the scale subresource has no time.
    editors = (Editor(each["manager"], each.get("time") or times.stamp(now)) for each in writers)
    return max(editors, key=lambda each: each.time, default=Editor("", times.stamp(now)))


def of_spec(managed: Iterable[Json]) -> list[Json]:
    """Reduce the entries to what it takes to find who edited the spec."""
    return [
        {"manager": each["manager"], "time": each.get("time", ""), "fieldsV1": {"f:spec": fields}}
        for each in managed
        if "spec" in _own_fields(each) and (fields := each["fieldsV1"]["f:spec"])
    ]


def _own_fields(entry: Json) -> set[str]:
    return {key.removeprefix("f:") for key in entry.get("fieldsV1", ()) if entry.get("manager")}


def _owns_a_change(fields: Json, before: Any, after: Any) -> bool:
    if after is None or same(before, after):
        return False
    if not fields:  # Whoever made a map still owns it when others have taken all its fields.
        return not (isinstance(before, dict) and isinstance(after, dict))
    return any(
        _owns_a_change(inner, _member(before, key), _member(after, key))
        for key, inner in fields.items()
    )


def _member(value: Any, key: str) -> Any:
    """`f:` names a field, `k:` and `v:` an item by its keys or value, and `.` mere existence."""
    form, _, name = key.partition(":")
    if form == ".":
        return None if value is None else True
    if form == "f" and isinstance(value, dict):
        return value.get(name)
    if form == "v" and isinstance(value, list):
        return next((item for item in value if item == json.loads(name)), None)
    if form == "k" and isinstance(value, list):
        keys = json.loads(name).items()
        maps = (item for item in value if isinstance(item, dict))  # The schema may have changed.
        return next((item for item in maps if keys <= item.items()), None)
    return None
