"""The parameters that are values of a Helm chart."""

import re
from collections.abc import Iterable
from typing import Any

from kudo_py.api.operator_version import Parameter
from kudo_py.api.status import Revision

NULL = "null"
"""The API server drops a parameter that is null, so this text stands for one."""


def path_of(dotted: str) -> list[str]:
    """As for `helm --set`, a backslash keeps a dot in a key."""
    return [key.replace("\\.", ".") for key in re.split(r"(?<!\\)\.", dotted)]


def dotted(path: Iterable[str]) -> str:
    return ".".join(key.replace(".", "\\.") for key in path)


def values_of(parameters: Iterable[Parameter], revision: Revision) -> list[tuple[list[str], Any]]:
    """Each with its path. One that lies within another comes after it, and so wins."""
    values = [
        (path_of(each.chart_value), value)
        for each in parameters
        if each.chart_value
        if (value := revision.parameters.get(each.name)) is not None
        or each.name in revision.explicit
    ]
    return sorted(values, key=lambda each: len(each[0]))
