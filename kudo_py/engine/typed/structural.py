"""A parameter's JSON Schema, as far as a CRD can say it.

What cannot be said is left out, so the result takes all that the original does, and prunes none of
it. The Instance is still held to the original.
"""

import math
from collections.abc import Iterator
from typing import Any

from kudo_py.api.base import Json

ANYTHING = "x-kubernetes-preserve-unknown-fields"
LIST_TYPE = "x-kubernetes-list-type"

_SCALARS = ("string", "integer", "number", "boolean")
_BOUNDS = {
    "string": ("minLength", "maxLength", "pattern"),
    "array": ("minItems", "maxItems"),
    "object": ("minProperties", "maxProperties", "required"),
}
# A `$ref` can lead back to itself, or double the schema at each level.
_MAX_DEPTH, _MAX_NODES = 12, 1000
_MAX_EXACT = 2**53


def structural(schema: Json, type_name: str) -> Json:
    """Return the structural form of a schema.

    `schema` has passed `check_schema`, and describes a value of this JSON type.
    """
    return _Converter(schema).node(schema | {"type": type_name}, depth=0)


def as_json_schema(node: Json) -> Json:
    """Return a JSON Schema of the values that the API server would neither reject nor prune."""
    same = ("enum", "not", *(key for keys in _BOUNDS.values() for key in keys))
    schema = {key: node[key] for key in same if key in node}
    if "type" in node:
        schema["type"] = [node["type"], "null"] if node.get("nullable") else node["type"]
    for bound in ("minimum", "maximum"):
        if bound in node:
            exclusive = f"exclusive{bound.title()}"
            schema[exclusive if node.get(exclusive) else bound] = node[bound]
    if "items" in node:
        schema |= {"items": as_json_schema(node["items"]), "uniqueItems": LIST_TYPE in node}
    if node.get("type") == "object":
        fields, others = node.get("properties", {}), node.get("additionalProperties")
        schema["properties"] = {name: as_json_schema(each) for name, each in fields.items()}
        schema["additionalProperties"] = as_json_schema(others) if others else ANYTHING in node
    return schema


class _Converter:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._nodes = 0

    def node(self, schema: Any, depth: int) -> Json:
        self._nodes += 1
        if not isinstance(schema, dict) or depth > _MAX_DEPTH or self._nodes > _MAX_NODES:
            return {ANYTHING: True, "nullable": True}
        if "$ref" in schema and schema.keys() <= {"$ref", "type", "description", "$defs"}:
            beside = {key: value for key, value in schema.items() if key != "$ref"}
            return self.node(self._target(schema["$ref"]) | beside, depth + 1)

        named = schema.get("type", [])
        types = {named} if isinstance(named, str) else set(named)
        node: Json = {"description": schema["description"]} if schema.get("description") else {}
        if len(types - {"null"}) != 1:
            return node | {ANYTHING: True, "nullable": True}
        [type_name] = types - {"null"}
        node |= {"type": type_name} | ({"nullable": True} if "null" in types else {})
        node |= _constraints(schema, type_name)
        if type_name == "array":
            return node | self._items(schema, depth + 1)
        return node | self._fields(schema, depth + 1) if type_name == "object" else node

    def _target(self, reference: str) -> Json:
        name = reference.removeprefix("#/$defs/")
        target = self._root if reference == "#" else self._root["$defs"][name]
        return target if isinstance(target, dict) else {}

    def _items(self, schema: Json, depth: int) -> Json:
        items = self.node(None if "prefixItems" in schema else schema.get("items"), depth)
        is_set = schema.get("uniqueItems") and items.get("type") in _SCALARS
        return {"items": items} | ({LIST_TYPE: "set"} if is_set and "nullable" not in items else {})

    def _fields(self, schema: Json, depth: int) -> Json:
        """Convert the schema of a map.

        A CRD may describe the named keys of a map, or all its values, but not both.
        """
        others = True if "patternProperties" in schema else schema.get("additionalProperties")
        fields = {key: self.node(each, depth) for key, each in schema.get("properties", {}).items()}
        if fields:
            return {"properties": fields} | ({} if others is False else {ANYTHING: True})
        values = self.node(others, depth)
        return {"additionalProperties": values} if "type" in values else {ANYTHING: True}


def _constraints(schema: Json, type_name: str) -> Json:
    keys = (key for key in _BOUNDS.get(type_name, ()) if schema.get(key, "") not in ("", []))
    constraints = {key: schema[key] for key in keys}
    if type_name in ("integer", "number"):
        constraints |= _range(schema, type_name)
    if type_name in _SCALARS:
        if allowed := _members(schema):
            constraints["enum"] = allowed
        negated = schema.get("not")
        if isinstance(negated, dict) and len(negated) == 1 and (refused := _members(negated)):
            constraints["not"] = {"enum": refused}
    return constraints


def _range(schema: Json, type_name: str) -> Iterator[tuple[str, Any]]:
    """Yield a number's bounds.

    For a whole number, the API server cuts the bound down to a 64-bit integer.
    """
    for bound, inwards in (("minimum", math.ceil), ("maximum", math.floor)):
        exclusive = f"exclusive{bound.title()}"
        value = schema.get(exclusive, schema.get(bound))
        if value is not None and abs(value) <= _MAX_EXACT:
            yield bound, inwards(value) if type_name == "integer" else value
            if exclusive in schema and value == int(value):
                yield exclusive, True


def _members(schema: Json) -> list[Any]:
    return [schema["const"]] if "const" in schema else schema.get("enum", [])
