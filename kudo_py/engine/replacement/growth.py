"""Whether a claim must grow, and whether it has."""

from kudo_py.api.base import Json
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Waiting
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.storage import REQUEST, Size, Volume

CANNOT_RESIZE = "CannotResize"


def needs_request(volume: Volume, wanted: Size, earlier: Size | None) -> bool:
    """Return whether a claim is to ask for what its template does now.

    Only a bound claim can change. A request is lowered only to correct our own, `earlier`, which
    the driver has not met.
    """
    if not volume.is_bound:
        return False
    return volume.requested < wanted or volume.capacity < wanted < volume.requested == earlier


def shrinks(volume: Volume, wanted: Size, earlier: Size) -> bool:
    return volume.is_bound and wanted < earlier and wanted < volume.capacity


def cannot_shrink(subject: str, claim: str, wanted: Size, earlier: Size) -> Failed:
    return Failed(
        CANNOT_RESIZE,
        f"{subject} would shrink PersistentVolumeClaim {claim} from {earlier} to {wanted}, and a "
        f"volume cannot shrink. Ask for at least {earlier}, or copy the data to a new claim.",
        final=True,
    )


def cannot_expand(subject: str, claim: Json, wanted: Size) -> Failed:
    name, size = claim["metadata"]["name"], dig(claim, REQUEST)
    cause, cure = "it has no StorageClass", ""
    if storage_class := claim["spec"].get("storageClassName"):
        cause = f'its StorageClass "{storage_class}" cannot expand volumes'
        cure = " have `allowVolumeExpansion: true` set on the class if its driver supports that,"
    return Failed(
        CANNOT_RESIZE,
        f"{subject} would enlarge PersistentVolumeClaim {name} to {wanted}, but {cause}. Go back "
        f"to {size},{cure} or copy the data to a new claim.",
    )


def not_bound(subject: str, volume: Volume) -> Failed:
    return Failed(
        CANNOT_RESIZE,
        f"{subject} has no volume yet, and only a bound claim can be resized. Go back to "
        f"{volume.requested} until a pod uses it, or delete the claim and run the plan again.",
    )


def stays_small(claim: Json, owner: object, wanted: Size) -> str:
    """Return the warning for a claim that is left at its size."""
    return (
        f"PersistentVolumeClaim {claim['metadata']['name']} stays at {dig(claim, REQUEST)}, though "
        f"{owner} asks for {wanted}: its StorageClass cannot expand volumes."
    )


def progress(claim: str, volume: Volume, wanted: Size, *, is_mounted: bool) -> Outcome:
    """Return the outcome of waiting for a claim to grow.

    A file system grows only when a pod mounts it.
    """
    if not volume.is_bound or volume.capacity >= min(wanted, volume.requested):
        return Done()
    subject, error = f"PersistentVolumeClaim {claim}", volume.resize_error.rstrip(".")
    if volume.is_resize_infeasible:
        return Failed(
            CANNOT_RESIZE,
            f"{subject} cannot grow from {volume.capacity} to {volume.requested}: "
            f"{error or 'its driver has refused'}. Ask for a size that its storage can give.",
        )
    if volume.awaits_node and not is_mounted:
        return Done()
    detail = f"{subject}: it has {volume.capacity} of {volume.requested}"
    if error:
        return Waiting(f"{detail}: {error}")
    if volume.awaits_node:
        return Waiting(f"{detail}, and its file system is next (if that lasts, restart its pod)")
    return Waiting(f"{detail}, and is being resized")
