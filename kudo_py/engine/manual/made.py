"""The kinds that a package is known to make, without rendering it."""

import re
from collections.abc import Iterator

from kudo_py.api.instance import Instance
from kudo_py.engine.spec.parsed_version import ParsedVersion

SNIPPET_KINDS = {
    "headless_service": "Service",
    "disruption_budget": "PodDisruptionBudget",
    "job": "Job",
}

_SPELT_OUT = re.compile(r"""^kind: *["']?([A-Z][A-Za-z0-9]*)["']?[ \t\r]*(?:#|$)""", re.MULTILINE)
_SNIPPET_CALL = re.compile(rf"\b({'|'.join(SNIPPET_KINDS)})\(")


def kinds_made(parsed_version: ParsedVersion) -> set[str]:
    """Return the kinds that the package's templates name.

    It misses those that are computed, as by a chart or by Starlark.
    """
    kinds = {kind for text in parsed_version.spec.templates.values() for kind in _in_template(text)}
    for task in parsed_version.spec.tasks:
        kinds |= {each.kind for each in task.spec.pipe or ()} & {"ConfigMap", "Secret"}
        if task.kind == "KudoOperator":
            kinds.add(Instance.KIND)
    return kinds


def _in_template(text: str) -> Iterator[str]:
    yield from _SPELT_OUT.findall(text)
    if "kudo/v" in text:
        yield from (SNIPPET_KINDS[name] for name in _SNIPPET_CALL.findall(text))
