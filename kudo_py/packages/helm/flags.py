"""Values for a chart as Helm's users give them: `-p image.tag=2`, and files that add up."""

import re
from collections.abc import Collection, Container
from contextlib import suppress
from itertools import product
from typing import Any

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.api.operator_version import Parameter
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.chart_values import NULL, dotted, path_of
from kudo_py.engine.trees import dig
from kudo_py.engine.values import BadValueError, typed_value
from kudo_py.errors import KudoError
from kudo_py.kyaml.layering import nested, overlaid
from kudo_py.packages.parameters import plain

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_WORDS = {"true": True, "false": False, NULL: None}


def home_of(blueprint: Blueprint, name: str) -> tuple[Parameter, list[str]] | None:
    """For a name that is no parameter's, the one that holds that value, and the path within it."""
    path = path_of(name)
    for length in range(len(path) - 1, 0, -1) if name not in blueprint.parameters else ():
        keys = dotted(path[:length]), ".".join(path[:length])
        for parameter in filter(None, map(blueprint.parameters.get, keys)):
            if parameter.chart_value and parameter.value_type in ("", "map"):
                return parameter, path[length:]
    return None


def with_nested(blueprint: Blueprint, stored: Json, given: Json, flags: Container[str]) -> Json:
    """Each given value that has a `home_of` joins what that parameter has already."""
    values = dict(stored)
    for name, written in given.items():
        if not (home := home_of(blueprint, name)):
            continue
        parameter, path = home
        if "" in path or any(re.search(r"\[\d*\]$", key) for key in path):
            raise KudoError(
                f'"{name}" is not a path of keys. A list is replaced whole: give it as YAML, '
                "as in -p 'ingress.hosts=[{host: a}]'."
            )
        value = (
            from_flag(written, dig(parameter.default, path)) if name in flags else plain(written)
        )
        values[parameter.name] = overlaid(_map_in(values, parameter), nested(path, value))
    return values


def without_nested(blueprint: Blueprint, stored: Json, names: Collection[str]) -> Json:
    values = dict(stored)
    for parameter, path in filter(None, (home_of(blueprint, name) for name in names)):
        if rest := _without(_map_in(values, parameter), path):
            values[parameter.name] = rest
        else:
            values.pop(parameter.name, None)
    return values


def with_secrets_apart(blueprint: Blueprint, values: Json, changed: Container[str]) -> Json:
    """A password inside a changed map moves to its own parameter, or it would not be hidden."""
    values = dict(values)
    of_chart = [each for each in blueprint.spec.parameters if each.chart_value]
    holders = [each for each in of_chart if each.name in changed and not each.is_secret]
    for secret, holder in product((each for each in of_chart if each.is_secret), holders):
        outer, path = path_of(holder.chart_value), path_of(secret.chart_value)
        inner, held = path[len(outer) :], _map_in(values, holder)
        if path[: len(outer)] == outer and isinstance(text := dig(held, inner), str) and text:
            values[holder.name] = _without(held, inner)
            if secret.name not in changed:
                values[secret.name] = text
    return values


def from_flag(written: str, default: Any) -> Any:
    """Of the type of the chart's own value, or else as `helm --set` reads it."""
    if isinstance(default, str) and written != NULL and (default or written[:1] not in "[{"):
        return written
    if written in _WORDS:
        return _WORDS[written]
    if _INTEGER.fullmatch(written):
        return int(written)
    with suppress(kyaml.YamlError):
        data = kyaml.load(written, source="")
        is_number = type(default) in (int, float) and type(data) is float
        may_nest = written[:1] in "[{" or isinstance(default, list | dict)
        if is_number or (may_nest and isinstance(data, list | dict)):
            return data
    return written


def _map_in(values: Json, parameter: Parameter) -> Json:
    with suppress(BadValueError):
        return typed_value(Parameter(value_type="map"), values.get(parameter.name)) or {}
    return {}


def _without(values: Json, path: list[str]) -> Json:
    key, inner = path[0], values.get(path[0])
    if path[1:] and not isinstance(inner, dict):
        return values
    rest = _without(inner, path[1:]) if isinstance(inner, dict) and path[1:] else None
    return values | {key: rest} if rest else {k: each for k, each in values.items() if k != key}
