"""Compares an object with an assertion, and explains the differences."""

import difflib
import json
from collections.abc import Iterator
from typing import Any

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.errors import listing

_MAX_VALUE_WIDTH = 80
_CONTEXT_LINES = 12


def mismatches(expected: Any, actual: Any, path: str = "") -> Iterator[str]:
    """Yield the differences. Maps match by subset, lists by position, the rest by type and
    value."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            below = f"{path}.{key}".lstrip(".")
            if key in actual:
                yield from mismatches(value, actual[key], below)
            else:
                yield f"{below} is missing"
    elif isinstance(expected, list) and isinstance(actual, list):
        if len(expected) != len(actual):
            yield f"{path} has length {len(actual)}, not {len(expected)}"
            return
        for position, pair in enumerate(zip(expected, actual, strict=True)):
            yield from mismatches(*pair, f"{path}[{position}]")
    elif expected != actual or isinstance(expected, bool) != isinstance(actual, bool):
        yield f"{path} is {_shown(actual)}, not {_shown(expected)}"


def matches(expected: Json, actual: Json) -> bool:
    return next(mismatches(expected, actual), None) is None


def nearest(expected: Json, candidates: list[Json]) -> Json:
    return min(candidates, key=lambda each: len(list(mismatches(expected, each))))


def explain_mismatch(expected: Json, actual: Json) -> str:
    """Return the mismatches in words, and then a diff of only the asserted fields."""
    if (actual["apiVersion"], actual["kind"]) == ("v1", "Secret"):
        expected, actual = _without_secrets(expected, actual)
    wanted, found = (
        kyaml.dump(each).splitlines() for each in (expected, _narrowed(actual, expected))
    )
    diff = difflib.unified_diff(wanted, found, "expected", "actual", lineterm="", n=_CONTEXT_LINES)
    return "\n".join([listing(mismatches(expected, actual), separator="\n"), *diff])


def _narrowed(actual: Any, expected: Any) -> Any:
    if isinstance(expected, dict) and isinstance(actual, dict):
        kept = {key: _narrowed(actual[key], expected[key]) for key in expected if key in actual}
        # It usually says why the status or phase beside it is not the one expected.
        if "message" in actual and any(kept.get(k) != expected.get(k) for k in ("status", "phase")):
            kept.setdefault("message", actual["message"])
        return kept
    if isinstance(expected, list) and isinstance(actual, list):
        return [*map(_narrowed, actual, expected), *actual[len(expected) :]]
    return actual


def _without_secrets(expected: Json, actual: Json) -> tuple[Json, Json]:
    wanted = expected["data"] if isinstance(expected.get("data"), dict) else {}
    found = {
        key: "(hidden)" if value == wanted.get(key) else "(another value)"
        for key, value in actual.get("data", {}).items()
    }
    return (
        expected | ({"data": dict.fromkeys(wanted, "(hidden)")} if wanted else {}),
        actual | ({"data": found} if found else {}),
    )


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MAX_VALUE_WIDTH else f"{text[:_MAX_VALUE_WIDTH]}..."
