"""Telling an edit from the server's record of who owns which field.

Whoever changes or removes a field takes it from its owner. So an object is as we applied it for
exactly as long as our share of `managedFields` is the same. That shows in a watch of metadata
alone, needs no copy of the object, and is blind to status, defaults and other people's fields.
"""

import json
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.base.canonical import digest_of
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.managed_fields import entries_of, matches_keys, our_fields

_NOTHING: tuple[Any, ...] = (None, "", 0, [], {})
_RECORDS = ("managedFields", "resourceVersion", "generation")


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
    keyed = [(json.loads(key[2:]), below) for key, below in share.items() if key.startswith("k:")]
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
