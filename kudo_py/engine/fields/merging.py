"""Computes locally what a server-side apply would make of an object.

A dry run cannot be made against `managedFields` that have not been written. It can be made of a
merge patch that leads to the same object, which the server then defaults and validates.
"""

from typing import Any

from kudo_py.api.base import Json
from kudo_py.engine.fields.pairing import ABSENT, Field
from kudo_py.engine.objects.managed_fields import ManagedFields


def applied(wanted: Json, live: Json) -> Json:
    """Return what applying `wanted` would make of the live object."""
    managed = ManagedFields(live)
    result: Json = _merged(Field.root(wanted, live, managed), managed)
    return result | ({"status": live["status"]} if "status" in live else {})


def merge_patch(old: Json, new: Json) -> Json:
    """Return the JSON merge patch that makes one object of the other."""
    patch: Json = dict.fromkeys(old.keys() - new.keys())
    for name, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(name), dict):
            if below := merge_patch(old[name], value):
                patch[name] = below
        elif value != old.get(name):
            patch[name] = value
    return patch


def _merged(field: Field, managed: ManagedFields) -> Any:
    if field.is_extra:
        return _pruned(field, managed)
    if field.is_atomic or not field.children:
        return field.wanted
    parts = [(child, _merged(child, managed)) for child in in_order(field)]
    return field.assembled(parts)


def _pruned(field: Field, managed: ManagedFields) -> Any:
    if not managed.is_ours(field.path):
        return field.live
    if not managed.other_owners(field.path):
        return ABSENT
    if field.is_atomic or not isinstance(field.live, dict | list):
        return field.live
    if not field.name and not managed.is_shared(field.path):
        return ABSENT  # An item goes with whatever others have put in it.
    emptied = Field(field.path, type(field.live)(), field.live, field.shape, field.parent)
    return emptied.assembled([(child, _pruned(child, managed)) for child in emptied.children])


def in_order(field: Field) -> list[Field]:
    """Return the children in the server's order.

    An item that only the live list has stays behind the one that it follows there.
    """
    if not isinstance(field.live, list):
        return field.children
    ordered = [child for child in field.children if not child.is_extra]
    position = 0
    for item in field.live:
        child = next((each for each in field.children if each.live is item), None)
        if child and child.is_extra:
            ordered.insert(position, child)
        if child:
            position = ordered.index(child) + 1
    return ordered
