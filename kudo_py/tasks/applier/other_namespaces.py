"""Checks, against the cluster, the objects whose templates name another namespace."""

from kudo_py.api.base import Json, Metadata
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.base.outcome import Blocked
from kudo_py.engine.objects import namespaces, storage
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.objects.ownership import OUT_OF_REACH
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.kinds import CLAIM, is_name
from kudo_py.render import Manifest
from kudo_py.tasks.cluster import Cluster


def blocker(cluster: Cluster, manifests: list[Manifest]) -> Blocked | None:
    """Return `Blocked` for the first object in a namespace where the Instance may not work."""
    for ref in (ref_of(each.body) for each in manifests):
        if ref.namespace and (refusal := cluster.why_out_of_reach(ref.namespace)):
            return Blocked(OUT_OF_REACH, namespaces.why_out_of_reach(ref, refusal))
    return None


async def is_at_home(cluster: Cluster, instance: Metadata, ref: ObjectRef) -> bool:
    """Return whether it is cluster-scoped, or was kept or restored in the Instance's namespace."""
    try:
        kind = await cluster.kind_in_any_version(ref)
    except ApiError as error:
        if not error.invalid:
            raise
        return False  # Applying it will say what is wrong.
    if kind is None or not kind.namespaced:
        return kind is not None
    return await _is_own(cluster, instance, kind, ref.name) and not await _is_own(
        cluster.within(ref.namespace), instance, kind, ref.name
    )


async def why_claims_are_left(cluster: Cluster, instance: Metadata, body: Json) -> str:
    """Return a message if a new StatefulSet would start empty, away from its kept claims."""
    ref = ref_of(body)
    names = list(filter(is_name, storage.claims_made_by(body))) if ref.namespace else []

    async def found_in(namespace: str) -> list[str]:
        view = cluster.within(namespace)
        return [name for name in names if await _is_own(view, instance, CLAIM, name)]

    if (kept := await found_in(instance.namespace)) and not await found_in(ref.namespace):
        return namespaces.why_not_left(ref, kept, instance.namespace)
    return ""


async def _is_own(cluster: Cluster, instance: Metadata, kind: Kind, name: str) -> bool:
    try:
        seen = await cluster.get_cached(kind, name)
    except ApiError as error:
        if not (error.forbidden or error.invalid):
            raise
        return False
    if seen is None or seen.gone or seen.ownership.owner_uid not in ("", instance.uid):
        return False
    return seen.ownership.instance == (instance.namespace, instance.name)
