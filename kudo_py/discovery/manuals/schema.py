"""Navigates an OpenAPI schema. One from a ConfigMap may have any JSON in any place."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from kudo_py.api.base import Json
from kudo_py.discovery.query import RouteError
from kudo_py.engine.manual.entries import ANY, CONSTRAINTS
from kudo_py.errors import suggest

_MAX_NESTED = 20  # A type may be a list of itself.


@dataclass(frozen=True)
class Schema:
    node: Json
    types: Json = field(default_factory=dict)
    """The definitions that a `$ref` may name."""

    @property
    def description(self) -> str:
        return str(self.node.get("description") or "").strip()

    @property
    def fields(self) -> dict[str, "Schema"]:
        """The schemas of its fields.

        As in kubectl, a list or a map has the fields of its members.
        """
        properties = as_map(self._innermost().node.get("properties"))
        return {name: self._inner(each) for name, each in properties.items()}

    def at(self, path: Sequence[str], walked: str, others: Iterable[str] = ()) -> "Schema":
        """Return the schema at a path.

        In errors, `walked` is the path so far, and `others` are more names to suggest.
        """
        if not path:
            return self
        fields = self.fields
        for length in range(len(path), 0, -1):  # A field's name may hold dots.
            if (name := ".".join(path[:length])) in fields:
                return fields[name].at(path[length:], f"{walked}.{name}")
        known = [*fields, *others]
        advice = suggest(path[0], known) if known else "Its schema describes none."
        raise RouteError(HTTPStatus.NOT_FOUND, f'{walked} has no field "{path[0][:100]}". {advice}')

    def entry(self, name: str, *, required: bool = False) -> Json:
        """Describe this field in the form of a package's parameter."""
        node = self.node
        entry = {"name": name, "type": self._type(), "description": self.description}
        entry |= {key: node[key] for key in ("default", *CONSTRAINTS) if key in node}
        if not isinstance(entry.get("enum", []), list):
            del entry["enum"]
        return entry | {"required": required}

    def entries(self) -> list[Json]:
        required = self._innermost().node.get("required")
        return [
            each.entry(name, required=isinstance(required, list) and name in required)
            for name, each in self.fields.items()
        ]

    def _type(self) -> str:
        if self.node.get("x-kubernetes-int-or-string"):
            return "integer or string"
        # A definition with fields often has no type.
        declared = self.node.get("type") or ("object" if "properties" in self.node else ANY)
        return "map" if declared == "object" else str(declared)

    def _innermost(self) -> "Schema":
        schema = self
        for _ in range(_MAX_NESTED):
            member = schema.node.get("items") or schema.node.get("additionalProperties")
            if "properties" in schema.node or not isinstance(member, dict):
                break
            schema = self._inner(member)
        return schema

    def _inner(self, node: Any) -> "Schema":
        """Return a nested schema, with the type that it refers to filled in."""
        own = as_map(node)
        target = as_map(self.types.get(_reference(own)))
        spelt_out = {key: value for key, value in own.items() if key not in ("$ref", "allOf")}
        return Schema(target | spelt_out if target else own, self.types)


def as_map(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _reference(node: Json) -> str:
    """Return the type that `$ref` names. OpenAPI v3 wraps it in `allOf` to add a description."""
    wrapped = node.get("allOf")
    holder = as_map(wrapped[0]) if isinstance(wrapped, list) and len(wrapped) == 1 else node
    return str(holder.get("$ref", "")).rpartition("/")[2]
