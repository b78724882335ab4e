"""Handles maps that merge as Helm's users give them: `-p image.tag=2`, and files that merge."""

import re
from collections.abc import Collection, Container
from contextlib import suppress
from typing import Any

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.api.parameters import Parameter
from kudo_py.engine.base.trees import dig
from kudo_py.engine.parameters.chart_values import NULL, dotted, path_of
from kudo_py.engine.spec.chart_secrets import map_in, nested_secrets, without
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.errors import KudoError
from kudo_py.kyaml.layering import nested, overlaid
from kudo_py.packages.loading.parameters import plain_value

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
# How `helm --set` spells a list. As YAML it would be a map of nulls.
_HELM_LIST = re.compile(r"\{(?!\s*\})(?:[^{}\[\]\"':]|:(?![\s,}]))+\}")
_WORDS = {"true": True, "false": False, NULL: None}


def containing_parameter(
    parsed_version: ParsedVersion, name: str
) -> tuple[Parameter, list[str]] | None:
    """Return the parameter that holds a dotted name, and the path in it.

    A name that is itself a parameter gives None.
    """
    path = path_of(name)
    for length in range(len(path) - 1, 0, -1) if name not in parsed_version.parameters else ():
        keys = dotted(path[:length]), ".".join(path[:length])
        for parameter in filter(None, map(parsed_version.parameters.get, keys)):
            if parameter.is_merged:
                return parameter, path[length:]
    return None


def with_nested(
    parsed_version: ParsedVersion, stored: Json, given: Json, flags: Container[str]
) -> Json:
    """Return the values with each dotted name merged into the parameter that contains it."""
    values = dict(stored)
    for name, written in given.items():
        if not (container := containing_parameter(parsed_version, name)):
            continue
        parameter, path = container
        if "" in path or any(re.search(r"\[\d*\]$", key) for key in path):
            raise KudoError(
                f'"{name}" is not a path of keys. A list is replaced whole: give it as YAML, '
                "as in -p 'ingress.hosts=[{host: a}]'."
            )
        value = (
            parse_flag_value(written, dig(parsed_version.defaults.get(parameter.name), path))
            if name in flags
            else plain_value(written)
        )
        values[parameter.name] = overlaid(map_in(values, parameter), nested(path, value))
    return values


def without_nested(parsed_version: ParsedVersion, stored: Json, names: Collection[str]) -> Json:
    """Return the values with each dotted name removed from the parameter that contains it."""
    values = dict(stored)
    for parameter, path in filter(
        None, (containing_parameter(parsed_version, name) for name in names)
    ):
        if rest := without(map_in(values, parameter), path):
            values[parameter.name] = rest
        else:
            values.pop(parameter.name, None)
    return values


def extract_secrets(parsed_version: ParsedVersion, values: Json, changed: Container[str]) -> Json:
    """Move each password in a changed map to its own parameter, so that it is hidden."""
    for each in list(nested_secrets(parsed_version, values)):
        if each.holder.name in changed:
            values = each.removed_from(values)
            if each.secret.name not in changed:
                values[each.secret.name] = each.text
    return values


def with_nulls_in_text(parsed_version: ParsedVersion, values: Json) -> Json:
    """Give each map that has a null as YAML text, from which `kubectl apply` cannot drop it."""
    maps = (each for each in parsed_version.spec.parameters if each.is_merged)
    return values | {
        each.name: kyaml.dump(values[each.name])
        for each in maps
        if each.value_type == "map" and _has_null(values.get(each.name))
    }


def _has_null(value: Any) -> bool:
    return isinstance(value, dict) and any(
        each is None or _has_null(each) for each in value.values()
    )


def parse_flag_value(written: str, default: Any) -> Any:
    """Parse a flag's text as the type of the chart's default, or else as `helm --set` does."""
    if isinstance(default, str) and written != NULL and (default or written[:1] not in "[{"):
        return written
    if written in _WORDS:
        return _WORDS[written]
    if _INTEGER.fullmatch(written):
        return int(written)
    if _HELM_LIST.fullmatch(written) and not (isinstance(default, dict) and default):
        return [parse_flag_value(each, None) for each in written[1:-1].split(",")]
    with suppress(kyaml.YamlError):
        data = kyaml.load(written, source="")
        is_number = type(default) in (int, float) and type(data) is float
        may_nest = written[:1] in "[{" or isinstance(default, list | dict)
        if is_number or (may_nest and isinstance(data, list | dict)):
            return data
    return written
