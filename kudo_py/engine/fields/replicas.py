"""When a workload's `replicas` is not the template's to set, as when an autoscaler targets it."""

from collections.abc import Sequence
from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig, maps_in
from kudo_py.engine.objects.managed_fields import Path, entries_of, paths_of

HPA = ("autoscaling/v2", "HorizontalPodAutoscaler")
SCALED_OBJECT = ("keda.sh/v1alpha1", "ScaledObject")

_USUAL_PATH = ("f:spec", "f:replicas")


class Autoscaler(NamedTuple):
    """A HorizontalPodAutoscaler or a KEDA ScaledObject."""

    key: tuple[str, str, str]
    """The autoscaler's group, kind and name."""
    target: tuple[str, str, str]
    """The workload's group, kind and name."""
    scales_from_zero: bool


def autoscaler_of(body: Json) -> Autoscaler:
    metadata = body["metadata"]
    # Only KEDA lets the kind and the API version be left out.
    target = {"apiVersion": "apps/v1", "kind": "Deployment"}
    target |= dig(body, ("spec", "scaleTargetRef")) or {}
    kinds = [each.get("kind") for each in (body, *maps_in(metadata.get("ownerReferences")))]
    return Autoscaler(
        (_group(body), body["kind"], metadata["name"]),
        (_group(target), target["kind"], target.get("name", "")),
        SCALED_OBJECT[1] in kinds or dig(body, ("spec", "minReplicas")) == 0,
    )


def path_in(live: Json) -> Path:
    """Return the path of the replica count.

    A custom resource may have another name for it, which a write to its `scale` shows.
    """
    entries = entries_of(live["metadata"])
    scaled = (
        path for each in entries if each.get("subresource") == "scale" for path in paths_of(each)
    )
    return max(scaled, key=len, default=_USUAL_PATH)


def count_at(body: Json, path: Path) -> int | None:
    count = _value_at(body, path)
    return count if type(count) is int else None


def would_change(wanted: Json, live: Json) -> bool:
    path = path_in(live)
    return count_at(live, path) not in (None, count_at(wanted, path))


def is_null(wanted: Json, live: Json) -> bool:
    """Return whether it has null for a count that exists. That counts as leaving it out."""
    return would_change(wanted, live) and _value_at(wanted, path_in(live)) is None


def is_left_alone(
    wanted: Json, live: Json, autoscalers: Sequence[Autoscaler], *, is_plan: bool
) -> bool:
    """Return whether the live count stays, though the template has another or none."""
    if not would_change(wanted, live):
        return False
    path = path_in(live)
    if not isinstance(_value_at(wanted, path), int | None):
        return False  # The server will say what is wrong with it.
    if any(each.scales_from_zero for each in autoscalers):
        return True
    # At zero an autoscaler is switched off, so only the template can stop or start the workload.
    if 0 in (count_at(wanted, path), count_at(live, path)):
        return False
    # A plan may drop the field before the autoscaler is there.
    return bool(autoscalers) or (is_plan and count_at(wanted, path) is None)


def _value_at(body: Json, path: Path) -> object:
    return dig(body, [step[2:] for step in path])


def _group(reference: Json) -> str:
    return str(reference["apiVersion"]).rpartition("/")[0]
