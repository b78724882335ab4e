"""Deleting the pods of a StatefulSet that was deleted to be replaced, and gets no successor."""

from kudo_py.api.inventory import InventoryEntry
from kudo_py.engine.objects import storage
from kudo_py.engine.objects.observed import observe
from kudo_py.engine.replacement import stateful_sets
from kudo_py.kube.kinds import POD
from kudo_py.tasks.cluster import Cluster


async def delete(cluster: Cluster, entry: InventoryEntry, instance: tuple[str, str]) -> None:
    """It makes no request unless a replacement is under way."""
    if entry.replacement is None or entry.key[:2] != storage.STATEFUL_SET:
        return
    cluster = cluster.within(entry.namespace)
    for pod in await cluster.select(POD, stateful_sets.POD_NAME_LABEL):
        seen = observe(pod)
        is_ours = seen.ownership.instance in (None, instance)
        if is_ours and stateful_sets.is_orphan(pod, entry.name, entry.replacement.uid):
            await cluster.delete(POD, pod["metadata"]["name"], seen, "Background")
