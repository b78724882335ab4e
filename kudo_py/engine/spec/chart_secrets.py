"""Moves a password that is given inside a chart's map to its own secret parameter.

Only a whole parameter can be secret, so inside the map it would be shown in status and messages.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.api.parameters import Parameter
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.trees import dig
from kudo_py.engine.parameters.chart_values import path_of
from kudo_py.engine.parameters.values import BadValueError, typed_value
from kudo_py.engine.spec.parsed_version import ParsedVersion


class NestedSecret(NamedTuple):
    """The value of a secret parameter, found inside the map of another, its `holder`."""

    secret: Parameter
    holder: Parameter
    path: list[str]
    """The path within the holder's value."""
    text: str

    def removed_from(self, values: Json) -> Json:
        return values | {self.holder.name: without(map_in(values, self.holder), self.path)}


def nested_secrets(parsed_version: ParsedVersion, values: Json) -> Iterator[NestedSecret]:
    """Yield the secret values that are given inside maps."""
    of_chart = [each for each in parsed_version.spec.parameters if each.chart_value]
    secrets = [(each, path_of(each.chart_value)) for each in of_chart if each.is_secret]
    for holder in (each for each in of_chart if each.name in values and not each.is_secret):
        outer, held = path_of(holder.chart_value), map_in(values, holder)
        for secret, path in secrets:
            inner = path[len(outer) :]
            if path[: len(outer)] == outer and isinstance(text := dig(held, inner), str) and text:
                yield NestedSecret(secret, holder, inner, text)


def separated(parsed_version: ParsedVersion, given: Json, status: InstanceStatus) -> Json:
    """Return the values of a spec with their passwords moved. The chart gets the same from both."""
    for each in list(nested_secrets(parsed_version, given)):
        if not _must_stay(each, parsed_version, status):
            given = each.removed_from(given)
            if given.get(each.secret.name) in (None, each.secret.default):
                given[each.secret.name] = each.text
    return given


def _must_stay(nested: NestedSecret, parsed_version: ParsedVersion, status: InstanceStatus) -> bool:
    """Return whether a template reads it there, or it is public and moving it would run a plan."""
    revisions = filter(None, (status.completed, status.run.revision if status.run else None))
    shown = [
        nested.holder.default,
        *(each.parameters.get(nested.holder.name) for each in revisions),
    ]
    expression = f"params.{nested.secret.chart_value}"
    return any(dig(each, nested.path) == nested.text for each in shown) or any(
        expression in text for text in parsed_version.templates.values()
    )


def map_in(values: Json, parameter: Parameter) -> Json:
    """Return the parameter's value as a map, which is empty if the value is none."""
    with suppress(BadValueError):
        return typed_value(Parameter(value_type="map"), values.get(parameter.name)) or {}
    return {}


def without(values: Json, path: list[str]) -> Json:
    """Return the map without that key, and without the maps that this leaves empty."""
    key, inner = path[0], values.get(path[0])
    if path[1:] and not isinstance(inner, dict):
        return values
    rest = without(inner, path[1:]) if isinstance(inner, dict) and path[1:] else None
    return values | {key: rest} if rest else {k: each for k, each in values.items() if k != key}
