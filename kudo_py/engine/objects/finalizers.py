"""Which objects must be deleted while the workload that may clear their finalizers still runs.

Nothing says which workload clears a finalizer, or what that workload needs. So these objects go
first, and all the rest stays until they have gone.
"""

from collections.abc import Iterable

from kudo_py.api.base import GROUP
from kudo_py.api.instance import Instance
from kudo_py.api.inventory import InventoryEntry
from kudo_py.engine.objects.observed import Observed
from kudo_py.engine.objects.ownership import FOREGROUND_DELETION, ORPHAN
from kudo_py.engine.objects.references import has_pods

_CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")
_CHILD = (GROUP, Instance.KIND)
_RESOURCES, _WORKLOADS, _DEFINITIONS, _RIGHTS = range(4)


def may_clear_finalizers(entry: InventoryEntry) -> bool:
    """Return whether it is a lasting workload, or a child Instance, that goes with the Instance."""
    is_workload = (has_pods(entry) and not entry.one_off) or entry.key[:2] == _CHILD
    return is_workload and not (entry.keep or entry.deleted)


def deletion_rank(entry: InventoryEntry, seen: Observed) -> int | None:
    """Return its rank among the objects deleted first, or None if it goes with the rest."""
    group, kind = entry.key[:2]
    if entry.keep or seen.ownership.keep or seen.gone or kind == "Namespace":
        return None
    if (group, kind) == _CRD:  # It takes along resources that others have made.
        return _DEFINITIONS
    if (group, kind) == _CHILD or not _of_other_controllers(seen.finalizers):
        return None
    if group == "rbac.authorization.k8s.io" or (group, kind) == ("", "ServiceAccount"):
        return _RIGHTS
    return _WORKLOADS if may_clear_finalizers(entry) else _RESOURCES


def _of_other_controllers(finalizers: Iterable[str]) -> bool:
    """Return whether any finalizer is not Kubernetes' own.

    Kubernetes clears its own, and some of them only once the pods have gone.
    """
    domains = (each.partition("/")[0] for each in finalizers)
    return any(
        each not in (FOREGROUND_DELETION, ORPHAN) and not f".{each}".endswith(".kubernetes.io")
        for each in domains
    )
