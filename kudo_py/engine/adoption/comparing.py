"""What adopting would change in one object of a release. It names fields, and never values."""

from collections.abc import Iterator
from typing import Any

from kudo_py.api.base import Json
from kudo_py.engine.adoption.pods import is_checksum
from kudo_py.engine.base.canonical import same
from kudo_py.engine.objects.metadata import SERVER_SET, without_string_data

Path = tuple[str | int, ...]

FLUX_NAME, FLUX_NAMESPACE = "helm.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/namespace"

_EMPTY: tuple[Any, ...] = (None, "", [], {})
_IGNORED: tuple[Path, ...] = (
    ("status",),
    *(("metadata", key) for key in (*SERVER_SET, "namespace")),
    *(("metadata", "labels", key) for key in (FLUX_NAME, FLUX_NAMESPACE)),
)


def from_manifest(
    rendered: Json, twin: Json, stored: Json, live: Json, *, reads_clock: bool
) -> list[Path]:
    """Return the fields for which the chart gives neither what Helm stored nor what is live.

    `twin` is a second rendering. An annotation that no two renderings agree on does not count.
    """
    rendered, stored = without_string_data(rendered), without_string_data(stored)

    def is_harmless(path: Path) -> bool:
        ours, helms = _at(rendered, path), _at(stored, path)
        if ours is not None and same(ours, _at(live, path)):  # The chart has looked it up.
            return True
        is_volatile = reads_clock or is_checksum(ours) or ours != _at(twin, path)
        return bool(_is_annotation(path) and ours and helms and is_volatile)

    return [path for path in _differing(rendered, stored) if not is_harmless(path)]


def from_live(applied: Json, live: Json, stored: Json, *, is_autoscaled: bool) -> list[Path]:
    """Return the fields that someone has edited, given what an apply would leave."""

    def is_harmless(path: Path) -> bool:
        if _is_annotation(path) and _at(stored, path) == _at(live, path):
            return True  # `from_manifest` reports it.
        is_filled_in = _at(applied, path) in _EMPTY
        return is_filled_in or (is_autoscaled and path == ("spec", "replicas"))

    return [path for path in _differing(applied, live) if not is_harmless(path)]


def reaches_pods(path: Path) -> bool:
    """Return whether the field is in a pod template, or in the data of a ConfigMap or Secret."""
    return path[0] in ("data", "binaryData") or path[1:2] in (("template",), ("jobTemplate",))


def dotted(path: Path) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")


def _is_annotation(path: Path) -> bool:
    return path[-3:-1] == ("metadata", "annotations")


def _differing(one: Any, other: Any, path: Path = ()) -> Iterator[Path]:
    if path in _IGNORED or (one in _EMPTY and other in _EMPTY):
        return
    if isinstance(one, dict | None) and isinstance(other, dict | None):
        one, other = one or {}, other or {}
        for key in one | other:
            yield from _differing(one.get(key), other.get(key), (*path, key))
    elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        for index, pair in enumerate(zip(one, other, strict=True)):
            yield from _differing(pair[0], pair[1], (*path, index))
    elif one != other:
        yield path


def _at(value: Any, path: Path) -> Any:
    for step in path:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value
