"""Detects an edit to an object, and finds who made it, from its `managedFields`.

Whoever changes or removes a field takes it from its owner. So an object is as we applied it for
exactly as long as our share of `managedFields` is the same. That shows in a watch of metadata
alone, needs no copy of the object, and is blind to status, defaults and other people's fields.

Whoever sets a field becomes its owner. Whoever only removes one may leave no trace at all.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.decoding import decode
from kudo_py.engine.base import times
from kudo_py.engine.base.canonical import digest_of, same
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.managed_fields import (
    entries_of,
    fields_of,
    matches_keys,
    our_fields,
    owned_names,
    select,
    with_fields,
)

_NOTHING: tuple[Any, ...] = (None, "", 0, [], {})
_RECORDS = ("managedFields", "resourceVersion", "generation")
_JUST_NOW = timedelta(seconds=10)
_WRITTEN = re.compile(r"(?P<time>[-0-9]{10}T[:0-9]{8}Z)( (?P<manager>.{1,128}))?")


class Authorship(NamedTuple):
    """What is cached of an object's `managedFields`, to notice an edit."""

    fields: str = ""
    """A digest of our share."""
    editor: str = ""
    """The other manager that wrote last."""
    edition: int = 0
    """Changes with each further edit."""


_NOT_OURS = Authorship()


def authorship_of(body: Json) -> Authorship:
    metadata = body["metadata"]
    share = our_fields(metadata)
    if not share and well_known.RUN not in metadata.get("annotations", {}):
        return _NOT_OURS
    fields = digest_of(share)[:10]
    others = [
        (entry.get("time", ""), entry["manager"])
        for entry in entries_of(metadata)
        if entry["manager"] != well_known.FIELD_MANAGER and entry.get("subresource") != "status"
    ]
    if not others:
        return Authorship(fields)
    version = metadata.get("generation") or metadata["resourceVersion"]
    edition = hash((version, str(metadata.get("labels"))))
    return Authorship(fields, sys.intern(max(others)[1]), edition)


def differences(wanted: Json, live: Json) -> list[str]:
    """Return the paths of the wanted fields that have another value now, and never the values."""
    return [
        path.removeprefix(".")
        for path in _differences(wanted, live, our_fields(live["metadata"]), "")
    ]


def has_same_content(one: Json, other: Json) -> bool:
    """Return whether two states of an object differ only in status and in records about it."""

    def content(body: Json) -> Json:
        metadata = {key: value for key, value in body["metadata"].items() if key not in _RECORDS}
        metadata["annotations"] = metadata.get("annotations", {}) | {well_known.FILLED: None}
        return body | {"metadata": metadata, "status": None}

    return content(one) == content(other)


def others_data_keys(live: Json) -> set[str]:
    """Return the keys that others have added to a ConfigMap or Secret that we have applied."""
    if (share := our_fields(live["metadata"])) is None:
        return set()
    return {
        key
        for field in ("data", "binaryData")
        for key in live.get(field) or ()
        if dig(share, (f"f:{field}", f"f:{key}")) is None
    }


def _differences(wanted: Any, live: Any, share: Json | None, path: str) -> Iterator[str]:
    # Still ours, and so the same, however the server has respelt it.
    if share == {} or (wanted in _NOTHING and live is None) or wanted is None:
        return
    if isinstance(wanted, dict) and isinstance(live, dict):
        for key, value in wanted.items():
            yield from _differences(value, live.get(key), dig(share, [f"f:{key}"]), f"{path}.{key}")
    elif isinstance(wanted, list) and isinstance(live, list):
        yield from _list_differences(wanted, live, share or {}, path)
    elif str(wanted) != str(live):
        yield path


def _list_differences(wanted: list[Any], live: list[Any], share: Json, path: str) -> Iterator[str]:
    keyed = [(decode(key[2:]), below) for key, below in share.items() if key.startswith("k:")]
    if not share and len(wanted) != len(live):
        yield path
        return
    for index, item in enumerate(wanted):
        here = f"{path}[{index}]"
        for keys, below in keyed:
            if matches_keys(item, keys):
                twin = next((each for each in live if matches_keys(each, keys)), None)
                yield from _differences(item, twin, below, here)
                break
        else:
            candidates = live if share else live[index : index + 1]
            found = (list(_differences(item, each, None, here)) for each in candidates)
            yield from min(found, key=len, default=[here])


class Editor(NamedTuple):
    """Who made an edit, and when."""

    manager: str
    """Empty if it is not known. The time is then when the edit was noticed."""
    time: str

    def __str__(self) -> str:
        return f"{self.time} {self.manager}".rstrip()

    @classmethod
    def parse(cls, text: str) -> "Editor | None":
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
        lately = max(since, times.format_time(now - _JUST_NOW))
        writers = [each for each in entries if each.get("time", "") > lately]
    # A write through the scale subresource has no time.
    editors = (
        Editor(each["manager"], each.get("time") or times.format_time(now)) for each in writers
    )
    return max(editors, key=lambda each: each.time, default=Editor("", times.format_time(now)))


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
