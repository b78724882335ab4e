"""Merging the list entries that a KUDO package's objects have twice."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from kudo_py.engine.duplicates import Merge, names_a_port, with_port_numbers
from kudo_py.render import Manifest


async def without_duplicates(
    manifests: list[Manifest], render_others: Callable[[set[str]], Awaitable[list[Manifest]]]
) -> list[Manifest]:
    """Merge them. `render_others` gives the objects outside these templates that declare ports."""
    merges = [Merge(each.body) for each in manifests]
    lost = [name for merge in merges for name in merge.lost_names]
    if any(names_a_port(each.body) for each in manifests):
        others = await render_others({each.template for each in manifests})
        lost += (name for other in others for name in Merge(other.body).lost_names)
    return [
        replace(manifest, body=with_port_numbers(merge.body, lost), merges=merge.notes)
        for manifest, merge in zip(manifests, merges, strict=True)
    ]
