"""Dropping the fields that server-side apply says it does not know, as KUDO silently did."""

import json
import re
from typing import Any

_UNKNOWN = re.compile(r"(?:\): |^ +)(\.[^\n]*?): field not declared in schema", re.MULTILINE)
_SELECTOR = re.compile(r'\[((?:[^\]"]|"(?:[^"\\]|\\.)*")*)\]')


def unknown_fields(message: str) -> list[str]:
    """Return the paths that the error names, such as `.spec.containers[name="app"].colour`."""
    return _UNKNOWN.findall(message)


def without_field(value: Any, path: str) -> Any:
    """Return a copy without the field, or an equal value if the path leads nowhere."""
    if isinstance(value, dict):
        # Keys may hold dots, so the object says where each one ends.
        return {
            key: without_field(item, path[len(key) + 1 :])
            if path.startswith((f".{key}.", f".{key}["))
            else item
            for key, item in value.items()
            if path != f".{key}"
        }
    if isinstance(value, list) and (selector := _SELECTOR.match(path)):
        rest = path[selector.end() :]
        return [
            without_field(item, rest) if _is_selected(selector[1], index, item) else item
            for index, item in enumerate(value)
        ]
    return value


def _is_selected(selector: str, index: int, item: Any) -> bool:
    """Return whether the selector matches the item.

    A selector is an index, or key=value pairs of which defaulted ones may be absent.
    """
    if selector.isdigit():
        return int(selector) == index
    pairs = selector.split(",")
    return isinstance(item, dict) and any(
        f"{key}={json.dumps(value, ensure_ascii=False)}" in pairs for key, value in item.items()
    )
