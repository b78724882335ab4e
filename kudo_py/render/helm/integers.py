"""Gives a chart its integers by `--set`, since helm reads every number in a file as a float."""

import re
from collections.abc import Iterator
from functools import reduce
from typing import Any

from kudo_py.kyaml.layering import nested, overlaid
from kudo_py.render.model import Release


def apart(values: dict[str, Any], release: Release) -> tuple[dict[str, Any], list[str]]:
    """Return the values for the file, and the `--set` flags that then replace their integers.

    helm reads every number in a file as a float.
    """
    given: Any = reduce(overlaid, (nested(path, value) for path, value in release.values), {})
    flags: list[str] = []
    for path in release.integers:
        value = given
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        if all(path) and (found := list(_integer_flags(".".join(map(_escaped_key, path)), value))):
            values = overlaid(values, nested(path, value))  # A list may equal its default.
            flags += found
    return values, flags


def _integer_flags(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key in filter(None, value):
            yield from _integer_flags(f"{name}.{_escaped_key(key)}", value[key])
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from _integer_flags(f"{name}[{index}]", each)
    elif type(value) is int and abs(value) < 2**63:
        yield f"--set={name}={value}"


def _escaped_key(key: str) -> str:
    return re.sub(r"([\\.,=\[])", r"\\\1", key)
