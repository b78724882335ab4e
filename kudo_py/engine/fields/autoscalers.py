"""Which workload a HorizontalPodAutoscaler or a KEDA ScaledObject scales."""

from typing import NamedTuple

from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig, maps_in

HPA = ("autoscaling/v2", "HorizontalPodAutoscaler")
SCALED_OBJECT = ("keda.sh/v1alpha1", "ScaledObject")


class Autoscaler(NamedTuple):
    key: tuple[str, str, str]
    """Its own group, kind and name."""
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


def _group(reference: Json) -> str:
    return str(reference["apiVersion"]).rpartition("/")[0]
