"""Objects and list entries that a task has twice: merged in a KUDO package, and else refused."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from kudo_py.engine.kudo_compat.duplicates import DuplicateMerge, names_a_port, with_port_numbers
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.render import Manifest, RenderError


async def without_duplicates(
    manifests: list[Manifest], render_others: Callable[[set[str]], Awaitable[list[Manifest]]]
) -> list[Manifest]:
    """Merge them. `render_others` gives the objects outside these templates that declare ports."""
    merges = [DuplicateMerge(each.body) for each in manifests]
    lost = [name for merge in merges for name in merge.lost_names]
    if any(names_a_port(each.body) for each in manifests):
        others = await render_others({each.template for each in manifests})
        lost += (name for other in others for name in DuplicateMerge(other.body).lost_names)
    return [
        replace(manifest, body=with_port_numbers(merge.body, lost), merges=merge.notes)
        for manifest, merge in zip(manifests, merges, strict=True)
    ]


def refuse_namesakes(manifests: list[Manifest]) -> None:
    """The second would silently undo the first."""
    keys = set()
    for manifest in manifests:
        if (ref := ref_of(manifest.body)).key in keys:
            raise RenderError(manifest.template, None, f"the task has {ref} twice. Rename one.")
        keys.add(ref.key)
