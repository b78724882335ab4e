"""Finds list entries that share a key, for which server-side apply rejects an object."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kudo_py.api.base import Json
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.trees import dig, maps_in
from kudo_py.engine.objects.conversion import converted
from kudo_py.engine.objects.kinds import group_kind
from kudo_py.engine.objects.strategic_merge import list_keys
from kudo_py.engine.parameters.values import shown
from kudo_py.errors import listing

_Keys = Mapping[tuple[str, ...], tuple[str, ...]]
_DEFAULTS = {"protocol": "TCP"}


def why_rejected(body: Json, crds: Sequence[Json] = ()) -> str:
    """Return an error that names its duplicate keys, or "".

    A custom resource's lists are known from its CRD.
    """
    body = converted(body) or body
    keys = list_keys(body, for_apply=True)
    if not (found := listing(_duplicates(body, keys, _schema_for(body, crds), (), ""), 5, "; ")):
        return ""
    return (
        f"the API server refuses {body['kind']} {body['metadata']['name']}, in which {found}. "
        "Keep one of those entries, in the template or in the values that add them."
    )


def _duplicates(
    value: Any, keys: _Keys, schema: Any, path: tuple[str, ...], where: str
) -> Iterator[str]:
    if isinstance(value, dict):
        for name, each in value.items():
            inner = dig(schema, ("properties", name)) or dig(schema, ("additionalProperties",))
            yield from _duplicates(each, keys, inner, (*path, name), f"{where}.{name}")
    elif isinstance(value, list):
        items = dig(schema, ("items",))
        fields = keys.get(path, _declared_keys(schema))
        if fields is not None:
            counts = Counter(_key_of(each, fields, items) for each in value)
            for key in (key for key, count in counts.items() if key and count > 1):
                yield f"{where[1:]} has {key} twice"
        # Any other list is taken as one value, and nothing inside it is looked into.
        for index, each in enumerate(value if fields else ()):
            label = dig(each, ("name",)) or index
            yield from _duplicates(each, keys, items, path, f"{where}[{label}]")


def _key_of(entry: Any, fields: tuple[str, ...], schema: Any) -> str:
    if not fields:
        return canonical(entry)
    if not isinstance(entry, dict):
        return ""

    def value(field: str) -> Any:
        default = dig(schema, ("properties", field, "default")) if schema else _DEFAULTS.get(field)
        return entry.get(field, default)

    given = (field for field in fields if value(field) is not None)
    return " and ".join(f"the {field} {shown(value(field))}" for field in given)


def _declared_keys(schema: Any) -> tuple[str, ...] | None:
    match schema:
        case {"x-kubernetes-list-type": "set"}:
            return ()
        case {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [*keys]}:
            return tuple(map(str, keys))
    return None


def _schema_for(body: Json, crds: Sequence[Json]) -> Any:
    for spec in (each.get("spec") for each in crds):
        if (dig(spec, ("group",)), dig(spec, ("names", "kind"))) == group_kind(body):
            for version in maps_in(dig(spec, ("versions",))):
                if version.get("name") == body["apiVersion"].rpartition("/")[2]:
                    return dig(version, ("schema", "openAPIV3Schema"))
    return None
