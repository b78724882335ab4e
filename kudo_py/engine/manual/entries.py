"""A package's parameters, its plans and the kinds that it creates, as data."""

import re
from collections.abc import Iterator
from typing import Any

from kudo_py.api.base import Json
from kudo_py.api.parameters import Parameter
from kudo_py.api.plans import Plan
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.parameters.values import BadValueError
from kudo_py.engine.spec.declarations.imports import SNIPPET_LIBRARIES
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.fields import field_value, is_required, takes_anything

CONSTRAINTS = ("enum", "minimum", "maximum", "pattern")
"""The keys that are spelt alike in an entry and in a schema."""
ANY = "any"
SNIPPET_KINDS = {
    "headless_service": "Service",
    "disruption_budget": "PodDisruptionBudget",
    "job": "Job",
    "network_policy": "NetworkPolicy",
}

_SPELT_OUT = re.compile(r"""^kind: *["']?([A-Z][A-Za-z0-9]*)["']?[ \t\r]*(?:#|$)""", re.MULTILINE)
_SNIPPET_CALL = re.compile(rf"\b({'|'.join(SNIPPET_KINDS)})\(")


def parameter_entries(parsed_version: ParsedVersion) -> list[Json]:
    """Return an entry for each parameter."""
    return [
        _entry(each)
        | ({} if each.immutable else {"trigger": each.trigger or parsed_version.update_plan})
        for each in parsed_version.parameters.values()
    ]


def plan_entries(parsed_version: ParsedVersion) -> list[Json]:
    """Return an entry for each plan."""
    return [
        {
            "name": name,
            "description": plan.description.strip(),
            "approval": _needs_approval(plan),
            "inputs": list(map(_entry, plan.inputs)),
        }
        | ({} if plan.concurrency == "exclusive" else {"concurrency": plan.concurrency})
        | ({"finally": plan.finally_plan} if plan.finally_plan else {})
        for name, plan in sorted(parsed_version.plans.items())
    ]


def _needs_approval(plan: Plan) -> bool:
    return any(step.approval for _, _, step in steps_of(plan))


def _entry(parameter: Parameter) -> Json:
    entry = {
        "name": parameter.name,
        "type": ANY if takes_anything(parameter) else parameter.value_type or "string",
        "description": parameter.description.strip(),
        "required": is_required(parameter),
    }
    flags = {
        "immutable": parameter.immutable,
        "secret": parameter.is_secret,
        "generate": parameter.generate,
    }
    entry |= {name: True for name, is_set in flags.items() if is_set}
    if parameter.is_secret:  # An enum or a schema could spell out its value too.
        return entry
    declared = parameter.to_json()
    entry |= {key: declared[key] for key in (*CONSTRAINTS, "schema") if key in declared}
    if parameter.enum:
        entry["enum"] = [_typed(parameter, each) for each in parameter.enum]
    if (default := _typed(parameter, parameter.default)) is not None:
        entry["default"] = default
    return entry


def _typed(parameter: Parameter, stored: Any) -> Any:
    """Convert a stored value to its type if it fits, which a KUDO package's text need not."""
    try:
        return field_value(parameter, stored)
    except BadValueError:
        return stored


def kinds_made(parsed_version: ParsedVersion) -> set[str]:
    """Return the kinds that the package's templates name.

    It misses those that are computed, as by a chart or by Starlark.
    """
    spec = parsed_version.spec
    is_imported = any(file in SNIPPET_LIBRARIES for file in spec.imports.values())
    kinds = {kind for text in spec.templates.values() for kind in _in_template(text, is_imported)}
    for task in spec.tasks:
        kinds.update(parsed_version.kind_of(task).object_kinds(task))
    return kinds


def _in_template(text: str, has_snippets: bool) -> Iterator[str]:
    yield from _SPELT_OUT.findall(text)
    if has_snippets or "kudo/v" in text:
        yield from (SNIPPET_KINDS[name] for name in _SNIPPET_CALL.findall(text))
