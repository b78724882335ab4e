"""A typed object's status: its Instance's, for its own generation."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from kudo_py.api import marks
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.status import READY, RECONCILING, STALLED, Condition, InstanceStatus, Truth
from kudo_py.engine import times
from kudo_py.engine.limits import clipped
from kudo_py.engine.target import Obstacle
from kudo_py.engine.typed.declaration import request_of
from kudo_py.engine.typed.mapping import Catalogue, TypedObject

_READINESS = (READY, RECONCILING, STALLED)


def status_of(
    typed: TypedObject,
    instance: Instance | None,
    obstacle: Obstacle | None,
    catalogue: Catalogue,
    earlier: Sequence[Condition],
    now: datetime,
) -> Json | None:
    """None while the Instance's tells of an earlier spec. The stored one then stays out of date,
    as its `observedGeneration` shows."""
    own = instance if typed.owns(instance) else None
    status, generation = own.status if own else InstanceStatus(), typed.metadata.generation
    if obstacle:
        others = (each for each in status.conditions if each.type not in _READINESS)
        status = status.but(conditions=(*_blocked(obstacle, earlier, now), *others))
    elif own is None or status.observed_generation != own.metadata.generation:
        return None
    conditions = tuple(each.but(observed_generation=generation) for each in status.conditions)
    mirrored = status.but(observed_generation=generation, conditions=conditions).to_json()
    return mirrored | (_scale(own, catalogue) if own else {})


def _blocked(obstacle: Obstacle, earlier: Sequence[Condition], now: datetime) -> list[Condition]:
    activity = STALLED if obstacle.stalled else RECONCILING
    return [
        condition(READY, "False", obstacle.reason, obstacle.message, earlier, now),
        condition(activity, "True", obstacle.reason, obstacle.message, earlier, now),
    ]


def condition(
    name: str, truth: Truth, reason: str, message: str, earlier: Sequence[Condition], now: datetime
) -> Condition:
    unchanged = (each for each in earlier if (each.type, each.status) == (name, truth))
    return Condition(
        type=name,
        status=truth,
        reason=reason,
        message=clipped(message),
        last_transition_time=next((each.last_transition_time for each in unchanged), "")
        or times.stamp(now),
    )


def _scale(instance: Instance, catalogue: Catalogue) -> Json:
    version = catalogue.versions.get(instance.operator_version_key)
    scale, completed = version and request_of(version).scale, instance.status.completed
    if not scale:
        return {}
    labels = {marks.INSTANCE: instance.metadata.name} | scale.selector
    replicas = 0
    with suppress(KeyError, TypeError, ValueError):  # Unset, or sealed as a secret.
        replicas = max(int(completed.parameters[scale.parameter]), 0) if completed else 0
    return {"replicas": replicas, "selector": ",".join(map("=".join, sorted(labels.items())))}
