"""Converts a v1beta1 CRD's schema to the structural one that v1 requires.

It accepts every object that the old one did, and prunes nothing that the old one kept. A rule that
a structural schema cannot express is left out.
"""

from typing import Any

from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig
from kudo_py.engine.objects.conversion.editing import edited, without

_PRESERVE = "x-kubernetes-preserve-unknown-fields"
_INT_OR_STRING = "x-kubernetes-int-or-string"
_LIST_TYPE = "x-kubernetes-list-type"
_LIST_KEYS = "x-kubernetes-list-map-keys"
_JUNCTORS = ("allOf", "anyOf", "oneOf", "not")
_VALUE_RULES = frozenset(
    {"required", "enum", "pattern", "format", "multipleOf"}
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
    | {"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"}
)
_EITHER = [{"type": "integer"}, {"type": "string"}]


def structural(schema: Any, *, prunes: bool) -> Any:
    """Return the structural form of a schema.

    `prunes`: the CRD turned `preserveUnknownFields` off, so its schema is structural already.
    """
    if schema is None:
        schema = {}
    if prunes or not isinstance(schema, dict):
        return _throughout(schema, prunes=True)
    root = without(schema, "additionalProperties", "nullable") | {"type": "object"}
    return edited(_throughout(root, prunes=False), "properties", _with_standard_fields)


def _throughout(schema: Any, *, prunes: bool) -> Any:
    if not isinstance(schema, dict):
        return schema

    def each(members: Json) -> Json:
        return {name: _throughout(member, prunes=prunes) for name, member in members.items()}

    node = _with_usable_list_keys(schema if prunes else _preserving(schema))
    nested: Json = {key: node[key] for key in ("items", "additionalProperties") if key in node}
    return edited(node | each(nested), "properties", each)


def _preserving(node: Json) -> Json:
    """Turn pruning off for one level, since it starts afresh at each declared field."""
    if _is_int_or_string(node):
        return without(node, "type", _PRESERVE, *_JUNCTORS) | {_INT_OR_STRING: True}
    node = without(node, *(key for key in _JUNCTORS if not _only_tests_values(node.get(key))))
    if isinstance(node.get("additionalProperties"), bool):  # `true` would prune the level below.
        node = without(node, "additionalProperties")
    match node.get("type"):
        case None | "":
            return node | {_PRESERVE: True, "nullable": True}
        case "object" if "additionalProperties" not in node:
            return node | {_PRESERVE: True}
        case "array" if node.get("items") is None:
            return node | {"items": {}}
    return node


def _is_int_or_string(node: Json) -> bool:
    choices = node.get("anyOf") or node.get("oneOf")
    return node.get(_INT_OR_STRING) is True or choices in (_EITHER, _EITHER[::-1])


def _only_tests_values(branches: Any) -> bool:
    listed = branches if isinstance(branches, list) else [branches]
    return all(isinstance(branch, dict) and branch.keys() <= _VALUE_RULES for branch in listed)


def _with_usable_list_keys(node: Json) -> Json:
    """Drop the keys of a list if one of them is optional.

    Old generators named optional fields, such as a port's protocol, as a list's keys.
    """
    keys, required = node.get(_LIST_KEYS), dig(node, ("items", "required"))
    if not isinstance(keys, list):
        return node

    def is_always_set(key: Any) -> bool:
        has_default = dig(node, ("items", "properties", str(key), "default")) is not None
        return has_default or (isinstance(required, list) and key in required)

    return node if all(map(is_always_set, keys)) else without(node, _LIST_TYPE, _LIST_KEYS)


def _with_standard_fields(fields: Json) -> Json:
    """Simplify `apiVersion`, `kind` and `metadata`.

    The API server owns these three, and lets a schema restrict only the name.
    """
    standard: Json = {
        name: _as_text(fields[name]) for name in ("apiVersion", "kind") if name in fields
    }
    if "metadata" in fields:
        names = {
            name: _as_text(rule)
            for name in ("name", "generateName")
            if (rule := dig(fields, ("metadata", "properties", name)))
        }
        standard["metadata"] = {"type": "object"} | ({"properties": names} if names else {})
    return fields | standard


def _as_text(node: Any) -> Any:
    return edited(node, "", lambda rule: without(rule, _PRESERVE, "nullable") | {"type": "string"})
