"""Facts about PersistentVolumeClaims, and about the pods and workloads that use them."""

import math
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.base.limits import MAX_OBJECTS
from kudo_py.engine.base.trees import dig, maps_in
from kudo_py.engine.objects.metadata import POD_TEMPLATE_PATHS
from kudo_py.quantities import amount_of

CLAIM = ("", "PersistentVolumeClaim")
STATEFUL_SET = ("apps", "StatefulSet")

_BOUND_BY_KUBERNETES = "pv.kubernetes.io/bound-by-controller"
_RESIZE_ERRORS = ("ControllerResizeError", "NodeResizeError")
_INFEASIBLE = ("ControllerResizeInfeasible", "NodeResizeInfeasible")
REQUEST = ("spec", "resources", "requests", "storage")


@dataclass(frozen=True, order=True, slots=True)
class Size:
    """An amount of storage, which compares by its bytes and shows as it was written."""

    bytes: int = 0
    text: str = field(default="0", compare=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class Volume:
    """What a claim says of its data."""

    is_bound: bool
    is_marked: bool
    """Whether we have seen it bound, or seen the claim that it is a backup of."""
    has_source: bool
    """Whether it was made from a snapshot, another claim or an existing PersistentVolume."""
    requested: Size = Size()
    capacity: Size = Size()
    awaits_node: bool = False
    """Whether the volume has grown, and its file system will once a node mounts it."""
    resize_error: str = ""
    is_resize_infeasible: bool = False
    """Whether the driver has given up."""

    @property
    def has_data(self) -> bool:
        """Whether a new claim is known not to be an empty one."""
        return self.is_marked or self.has_source


def volume_of(claim: Json) -> Volume:
    spec, notes = claim["spec"], claim["metadata"].get("annotations", {})
    names_its_volume = "volumeName" in spec and _BOUND_BY_KUBERNETES not in notes
    status = claim["status"]
    holding = {
        each["type"]: each.get("message", "")
        for each in status.get("conditions", ())
        if each["status"] == "True"
    }
    return Volume(
        is_bound=status.get("phase") == "Bound",
        is_marked=well_known.BOUND in notes,
        has_source=names_its_volume or bool(spec.get("dataSource") or spec.get("dataSourceRef")),
        requested=request_of(claim) or Size(),
        capacity=size_of(dig(status, ("capacity", "storage"))) or Size(),
        awaits_node="FileSystemResizePending" in holding,
        resize_error=next((holding[each] for each in _RESIZE_ERRORS if each in holding), ""),
        is_resize_infeasible=dig(status, ("allocatedResourceStatuses", "storage")) in _INFEASIBLE,
    )


def size_of(quantity: Any) -> Size | None:
    """Parse a quantity. Return None for what is not one, which the server will reject."""
    amount = amount_of(text := str(quantity).strip())
    return None if amount is None else Size(math.ceil(amount), text)


def request_of(claim: Json) -> Size | None:
    """Return what a claim or a claim template asks for."""
    return size_of(dig(claim, REQUEST))


def template_sizes(stateful_set: Json) -> tuple[tuple[str, Size], ...]:
    """Return the name and the size of each claim template."""
    templates = maps_in(dig(stateful_set, ("spec", "volumeClaimTemplates")))
    sizes = ((dig(each, ("metadata", "name")), request_of(each)) for each in templates)
    return tuple((str(name), size) for name, size in sizes if name and size)


def claims_of(kind: tuple[str, str], body: Json) -> tuple[str, ...]:
    """Return the names of the claims that an object is, mounts, or has Kubernetes make."""
    name = body["metadata"]["name"]
    if kind == CLAIM:
        return (name,)
    if kind != ("", "Pod") and kind not in POD_TEMPLATE_PATHS:
        return ()
    volumes = maps_in(dig(body, (*POD_TEMPLATE_PATHS.get(kind, ()), "spec", "volumes")))
    names = [dig(volume, ("persistentVolumeClaim", "claimName")) for volume in volumes]
    if kind == STATEFUL_SET:
        names += claims_made_by(body)
    return tuple(each for each in names if each and isinstance(each, str))


def claims_made_by(stateful_set: Json) -> list[str]:
    """Return the names of the claims that Kubernetes creates for the StatefulSet."""
    templates = maps_in(dig(stateful_set, ("spec", "volumeClaimTemplates")))
    made = (
        f"{dig(template, ('metadata', 'name'))}-{stateful_set['metadata']['name']}-{ordinal}"
        for ordinal in _ordinals(stateful_set)
        for template in templates
    )
    return list(islice(made, MAX_OBJECTS)) if templates else []


def _ordinals(stateful_set: Json) -> range:
    first = dig(stateful_set, ("spec", "ordinals", "start"))
    count = dig(stateful_set, ("spec", "replicas"))
    first = first if isinstance(first, int) else 0
    return range(first, first + (count if isinstance(count, int) else 1))
