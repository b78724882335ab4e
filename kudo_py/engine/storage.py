"""Facts about PersistentVolumeClaims, and about the pods and workloads that use them."""

from dataclasses import dataclass
from itertools import islice

from kudo_py.api import marks
from kudo_py.api.base import Json
from kudo_py.engine.limits import MOST_OBJECTS
from kudo_py.engine.stamping import POD_TEMPLATE_PATHS
from kudo_py.engine.trees import dig, maps_in

CLAIM = ("", "PersistentVolumeClaim")
STATEFUL_SET = ("apps", "StatefulSet")

_BOUND_BY_KUBERNETES = "pv.kubernetes.io/bound-by-controller"


@dataclass(frozen=True, slots=True)
class Volume:
    """What a claim says of its data."""

    is_bound: bool
    is_marked: bool
    """Whether we have seen it bound, or seen the claim that it is a backup of."""
    has_source: bool
    """Whether it was made from a snapshot, another claim or an existing PersistentVolume."""

    @property
    def has_data(self) -> bool:
        """Whether a new claim is known not to be an empty one."""
        return self.is_marked or self.has_source


def volume_of(claim: Json) -> Volume:
    spec, notes = claim["spec"], claim["metadata"].get("annotations", {})
    names_its_volume = "volumeName" in spec and _BOUND_BY_KUBERNETES not in notes
    return Volume(
        is_bound=claim["status"].get("phase") == "Bound",
        is_marked=marks.BOUND in notes,
        has_source=names_its_volume or bool(spec.get("dataSource") or spec.get("dataSourceRef")),
    )


def claims_of(kind: tuple[str, str], body: Json) -> tuple[str, ...]:
    """Return the names of the claims that an object is, mounts, or has Kubernetes make."""
    name = body["metadata"]["name"]
    if kind == CLAIM:
        return (name,)
    if kind != ("", "Pod") and kind not in POD_TEMPLATE_PATHS:
        return ()
    volumes = maps_in(dig(body, (*POD_TEMPLATE_PATHS.get(kind, ()), "spec", "volumes")))
    names = [dig(volume, ("persistentVolumeClaim", "claimName")) for volume in volumes]
    if kind == STATEFUL_SET and (templates := maps_in(dig(body, ("spec", "volumeClaimTemplates")))):
        made = (
            f"{dig(template, ('metadata', 'name'))}-{name}-{ordinal}"
            for ordinal in _ordinals(body)
            for template in templates
        )
        names += islice(made, MOST_OBJECTS)
    return tuple(each for each in names if each and isinstance(each, str))


def _ordinals(stateful_set: Json) -> range:
    first = dig(stateful_set, ("spec", "ordinals", "start"))
    count = dig(stateful_set, ("spec", "replicas"))
    first = first if isinstance(first, int) else 0
    return range(first, first + (count if isinstance(count, int) else 1))
