"""A typed object's status: its Instance's, for its own generation."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.status import Condition, InstanceStatus
from kudo_py.engine.base.condition_builder import (
    READINESS,
    build_conditions,
    not_ready,
    transition_times,
)
from kudo_py.engine.base.limits import clipped
from kudo_py.engine.spec.declarations.custom_resource import custom_resource_of
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.fields import default_of
from kudo_py.engine.typed.mapping import Catalogue, TypedObject


def status_of(
    typed: TypedObject,
    instance: Instance | None,
    blocker: Blocker | None,
    catalogue: Catalogue,
    earlier: Sequence[Condition],
    now: datetime,
    columns: Sequence[str] = (),
) -> Json | None:
    """Return the typed object's status, or None while its Instance's describes an earlier spec.

    The stored one then stays out of date, as its `observedGeneration` shows.
    """
    own = instance if typed.owns(instance) else None
    status, generation = own.status if own else InstanceStatus(), typed.metadata.generation
    if blocker:
        message = clipped(blocker.message)
        drafts = not_ready("False", blocker.reason, message, stalled=blocker.stalled)
        readiness = build_conditions(drafts, transition_times(earlier), now)
        others = (each for each in status.conditions if each.type not in READINESS)
        status = status.replace(conditions=(*readiness, *others))
    elif own is None or status.observed_generation != own.metadata.generation:
        return None
    conditions = tuple(each.replace(observed_generation=generation) for each in status.conditions)
    mirrored = status.replace(observed_generation=generation, conditions=conditions).to_json()
    version = catalogue.versions.get(own.operator_version_key) if own else None
    if values := _column_values(typed, version, columns):
        mirrored["columns"] = values
    return mirrored | (_scale(own, version) if own and version else {})


def _column_values(
    typed: TypedObject, version: ParsedVersion | None, columns: Sequence[str]
) -> Json:
    """Return the spec's values, or else the version's defaults, but no external values."""
    values, declared = {}, version.parameters if version else {}
    for name in set(columns) - {each.name for each in typed.spec.parameters_from}:
        if name in declared and declared[name].is_secret:
            continue
        default = default_of(version, name) if version and name in declared else None
        if (value := typed.spec.parameters.get(name, default)) is not None:
            values[name] = value
    return values


def _scale(instance: Instance, version: ParsedVersion) -> Json:
    scale, completed = custom_resource_of(version).scale, instance.status.completed
    if not scale:
        return {}
    labels = {well_known.INSTANCE: instance.metadata.name} | scale.selector
    replicas = 0
    with suppress(KeyError, TypeError, ValueError):  # Unset, or sealed as a secret.
        replicas = max(int(completed.parameters[scale.parameter]), 0) if completed else 0
    return {"replicas": replicas, "selector": ",".join(map("=".join, sorted(labels.items())))}
