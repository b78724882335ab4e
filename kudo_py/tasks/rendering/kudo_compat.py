"""The rendering rules for KUDO's packages, which have duplicate list entries and text values."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from kudo_py.api.base import Json
from kudo_py.engine.kudo_compat.duplicates import DuplicateMerge, names_a_port, with_port_numbers
from kudo_py.engine.parameters.text_values import as_declared
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.render import Manifest
from kudo_py.tasks.rendering.previous import SpecChange, previous_values


async def without_duplicates(
    manifests: list[Manifest], render_others: Callable[[set[str]], Awaitable[list[Manifest]]]
) -> list[Manifest]:
    """Merge the list entries that share a key.

    `render_others` returns the objects outside these templates that declare ports.
    """
    merges = [DuplicateMerge(each.body) for each in manifests]
    lost = [name for merge in merges for name in merge.lost_names]
    if any(names_a_port(each.body) for each in manifests):
        others = await render_others({each.template for each in manifests})
        lost += (name for other in others for name in DuplicateMerge(other.body).lost_names)
    return [
        replace(manifest, body=with_port_numbers(merge.body, lost), merges=merge.notes)
        for manifest, merge in zip(manifests, merges, strict=True)
    ]


def typed_variables(
    parsed_version: ParsedVersion, plan: str, change: SpecChange, inputs: Json
) -> Json:
    """Return the package's text values in their declared types, if it has Jinja or Starlark too."""
    spec, declared = parsed_version.spec, parsed_version.plans.get(plan)
    if not (spec.jinja_templates or any(name.endswith(".star") for name in spec.templates)):
        return {}
    previous = previous_values(*change)
    return {
        "params": as_declared(spec.parameters, change.after.parameters),
        "previous": previous and as_declared(spec.parameters, previous),
        "inputs": as_declared(declared.inputs if declared else (), inputs),
    }
