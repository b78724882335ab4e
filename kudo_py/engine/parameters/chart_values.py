"""The parameters that are values of a Helm chart."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from kudo_py.api.parameters import Parameter
from kudo_py.api.revisions import Revision

NULL = "null"
"""The API server drops a parameter that is null, so this text stands for one."""

EXTRA_VALUES, INTEGERS = "helm.extraValues", "helm.integers"
IMPLICIT = {
    EXTRA_VALUES: Parameter(name=EXTRA_VALUES, value_type="map", required=False),
    INTEGERS: Parameter(name=INTEGERS, value_type="array", required=False),
}
"""What an Instance of any chart may set: the top-level values that no parameter stands for, and
the paths of the numbers that are integers to the chart. A revision has them only if they are set.
"""


def path_of(dotted: str) -> list[str]:
    """Split a dotted path. As for `helm --set`, a backslash keeps a dot in a key."""
    return [key.replace("\\.", ".") for key in re.split(r"(?<!\\)\.", dotted)]


def dotted(path: Iterable[str]) -> str:
    return ".".join(key.replace(".", "\\.") for key in path)


def values_of(parameters: Sequence[Parameter], revision: Revision) -> list[tuple[list[str], Any]]:
    """Return the chart's values with their paths.

    One that lies within another comes later, and so wins.
    """
    values = [
        (path_of(each.chart_value), value)
        for each in parameters
        if each.chart_value
        if (value := revision.parameters.get(each.name)) is not None
        or each.name in revision.explicit
    ]
    extras = [([key], each) for key, each in (revision.parameters.get(EXTRA_VALUES) or {}).items()]
    # A newer chart may declare such a key. Its default must not beat what was given.
    given = [path_of(each.chart_value) for each in parameters if each.name in revision.explicit]
    early = [each for each in extras if each[0] in given]
    late = [each for each in extras if each[0] not in given]
    return sorted([*early, *values, *late], key=lambda each: len(each[0]))


def integers_of(revision: Revision) -> list[list[str]]:
    """Return the paths of the numbers that the chart must see as integers."""
    return [path_of(str(each)) for each in revision.parameters.get(INTEGERS) or ()]
