"""Maintains the two parameters that every chart has: undeclared keys, and large integers."""

from collections.abc import Collection, Iterator
from typing import Any

from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig
from kudo_py.engine.parameters.chart_values import EXTRA_VALUES, INTEGERS, dotted, path_of
from kudo_py.engine.spec.chart_secrets import without
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.kyaml.layering import nested, overlaid
from kudo_py.packages.values.chart_flags import containing_parameter, parse_flag_value

_PRINTED_WITH_EXPONENT = 10**6
"""The smallest number from a values file that a template prints with an exponent, as 1e+06."""


def is_extra(parsed_version: ParsedVersion, name: str) -> bool:
    """Return whether the name can only be a value that the chart does not declare."""
    is_known = name in parsed_version.settable or containing_parameter(parsed_version, name)
    return bool(parsed_version.spec.chart) and not is_known


def has_extra(values: Json, name: str) -> bool:
    """Return whether the name is, or leads into, a key that a values file has added."""
    return path_of(name)[0] in _extras(values)


def with_extras(values: Json, from_files: Json, flags: Json, unset: Collection[str]) -> Json:
    """Return the parameters after these changes to the keys that the chart does not declare."""
    extras = _extras(values)
    for name in unset:
        extras = without(extras, path_of(name))
    extras = extras | from_files
    for path, text in ((path_of(name), text) for name, text in flags.items()):
        extras = overlaid(extras, nested(path, parse_flag_value(text, dig(extras, path))))
    return _with(values, EXTRA_VALUES, extras) if extras != _extras(values) else values


def with_integers(
    parsed_version: ParsedVersion, values: Json, flags: Collection[str], changed: Collection[str]
) -> Json:
    """Return the parameters with a note of the large integers that flags have given.

    `helm --set` gives a chart an integer, and a values file gives it a float.
    """
    if not parsed_version.spec.chart or INTEGERS in changed:
        return values
    replaced = [path for name in changed if (path := _locate(parsed_version, values, name)[0])]
    stored = values.get(INTEGERS)
    paths = [path_of(str(each)) for each in stored] if isinstance(stored, list) else []
    paths = [path for path in paths if not any(path[: len(each)] == each for each in replaced)]
    for path, value in (_locate(parsed_version, values, name) for name in flags):
        paths += _large_integers(path, value) if path else ()
    return _with(values, INTEGERS, sorted(set(map(dotted, paths))))


def _locate(parsed_version: ParsedVersion, values: Json, name: str) -> tuple[list[str], Any]:
    """Return the name's path among the chart's values, if it has one, and what is stored there."""
    if parameter := parsed_version.settable.get(name):
        return path_of(parameter.chart_value) if parameter.chart_value else [], values.get(name)
    if container := containing_parameter(parsed_version, name):
        parameter, inner = container
        path = path_of(parameter.chart_value) + inner if parameter.chart_value else []
        return path, dig(values.get(parameter.name), inner)
    return path_of(name), dig(_extras(values), path_of(name))


def _large_integers(path: list[str], value: Any) -> Iterator[list[str]]:
    """Yield the paths of large integers. A list is given whole, so it has one path."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _large_integers([*path, key], each)
    elif isinstance(value, list):
        if any(any(_large_integers(path, each)) for each in value):
            yield path
    elif isinstance(value, int) and abs(value) >= _PRINTED_WITH_EXPONENT:
        yield path


def _extras(values: Json) -> Json:
    return extras if isinstance(extras := values.get(EXTRA_VALUES), dict) else {}


def _with(values: Json, name: str, value: Any) -> Json:
    others = {key: each for key, each in values.items() if key != name}
    return others | {name: value} if value else others
