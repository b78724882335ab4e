"""The count of replicas that a workload's successor takes over, so that it is not scaled."""

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.managed_fields import entries_of, managers_of, new_entry, path_to
from kudo_py.engine.objects.metadata import POD_TEMPLATE_PATHS
from kudo_py.engine.objects.scopes import group_kind

MANAGER = "kudo-replacement"
"""Holds the carried fields, or our next apply would remove them."""


def fields_of(live: Json, body: Json) -> Json:
    """Return them as a partial object."""
    if group_kind(live) not in POD_TEMPLATE_PATHS:
        return {}
    replicas, wanted = dig(live, ("spec", "replicas")), dig(body, ("spec", "replicas"))
    is_open = wanted is None or is_set_by_another(live, ("spec", "replicas"))
    if is_open and replicas not in (None, 1 if wanted is None else wanted):
        return {"spec": {"replicas": replicas}}
    return {}


def added_to(body: Json, carried: Json) -> Json:
    result = dict(body)
    for key, value in carried.items():
        result[key] = added_to(body.get(key) or {}, value) if isinstance(value, dict) else value
    return result


def managed_fields(successor: Json, carried: Json) -> list[Json]:
    """Return the successor's `managedFields`, with the carried fields held by another too."""
    others = (each for each in entries_of(successor["metadata"]) if each["manager"] != MANAGER)
    return [*others, new_entry(MANAGER, "Update", successor["apiVersion"], _field_set(carried))]


def _field_set(fields: Json) -> Json:
    return {
        f"f:{key}": _field_set(value) if isinstance(value, dict) else {}
        for key, value in fields.items()
    }


def is_set_by_another(live: Json, path: tuple[str, ...]) -> bool:
    return bool(managers_of(live["metadata"], path_to(*path)) - {well_known.FIELD_MANAGER})
