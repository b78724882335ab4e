"""Sends each object to the namespace that its template names."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from kudo_py.api.instance import Instance
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.charts import helm_hooks
from kudo_py.engine.objects import namespaces
from kudo_py.engine.objects.kinds import cluster_scoped_kinds
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.render import Manifest

IsAtHome = Callable[[ObjectRef], Awaitable[bool]]
"""Returns whether the cluster shows that an object is in the Instance's namespace, or in none."""


async def never_at_home(ref: ObjectRef) -> bool:
    """Return False. It is the `IsAtHome` for rendering without a cluster."""
    return False


async def assign_namespaces(
    manifests: list[Manifest],
    instance: Instance,
    parsed_version: ParsedVersion,
    is_at_home: IsAtHome,
) -> list[Manifest]:
    """Mark the objects that go to another namespace. All others go to the Instance's.

    An earlier kudo-py put every object there, and what it made must not move.
    """
    home = instance.metadata.namespace
    manifests = [
        replace(each, body=namespaces.without_instance_namespace(each.body)) for each in manifests
    ]
    cluster_scoped = cluster_scoped_kinds(each.body for each in manifests)
    asked = [namespaces.requested(each.body, home, cluster_scoped) for each in manifests]
    if not (parsed_version.conventions.honours_namespaces and any(asked)):
        return manifests
    inventory = {entry.key: entry for entry in instance.status.inventory}
    at_home = {
        ref_of(each.body).key for each, other in zip(manifests, asked, strict=True) if not other
    }

    async def stays(manifest: Manifest, namespace: str) -> bool:
        here = ref_of(manifest.body)
        there = here.replace(namespace=namespace)
        if there.key in inventory or here.key in at_home:
            return False
        if entry := inventory.get(here.key):
            is_the_charts = helm_hooks.is_chart_template(parsed_version, manifest.template)
            return entry.cluster_scoped or not (entry.as_rendered or is_the_charts)
        return await is_at_home(there)

    return [
        replace(each, body=namespaces.with_instance_namespace(each.body, home))
        if other and not await stays(each, other)
        else each
        for each, other in zip(manifests, asked, strict=True)
    ]
