"""Converts a bundle's definitions, which are JSON Schemas of draft 7, to parameter declarations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from kudo_py.api.base import Json
from kudo_py.api.operator_version import OperatorVersionSpec
from kudo_py.api.parameters import Parameter
from kudo_py.engine.base.canonical import canonical, digest_of
from kudo_py.engine.parameters import json_schemas
from kudo_py.engine.parameters.constraints import Constraints
from kudo_py.engine.parameters.values import BadValueError, typed_value
from kudo_py.packages.importers.cnab.bundle import Bundle, BundleError
from kudo_py.packages.importers.cnab.formats import PATTERNS, UNCHECKED

_TYPES = {name: name for name in ("string", "integer", "number", "boolean", "array")}
_TYPES["object"] = "map"
_TYPE_OF = {str: "string", int: "integer", float: "number", bool: "boolean"}
_ANNOTATIONS = {"title", "description", "default", "examples", "format", "deprecated", "$comment"}
_OWN_KEYS = ("enum", "minimum", "maximum", "pattern")


@dataclass
class BundleDefinition:
    type: str = "string"
    default: Any = None
    description: str = ""
    secret: bool = False
    read_only: bool = False
    constraints: Json = field(default_factory=dict)
    """The constraints, in the form that params.yaml uses."""
    unchecked: list[str] = field(default_factory=list)
    """Warnings about what could not be converted, worded to follow the parameter's name."""


def read_definition(bundle: Bundle, name: str) -> BundleDefinition:
    reader = _Reader(bundle, name)
    top = reader.resolved(bundle.definitions[name])
    facts, rules = reader.with_all_of(top), reader.translated(top)
    result = BundleDefinition(
        default=facts.get("default"),
        description=str(facts.get("description", "")),
        secret=reader.is_write_only,
        read_only=facts.get("readOnly") is True,
        unchecked=[
            f"is not fully checked, since {each} is not fetched." for each in reader.remote_refs
        ],
    )
    result.unchecked += (
        f'is not checked for the format "{each}".' for each in reader.unchecked_formats
    )
    if reader.has_read_only_part and not result.read_only:
        result.unchecked.append("can be changed, since only a part of it is `readOnly`.")
    if type_name := _type_of(facts):
        result.type = type_name
        if (
            reader.remote_refs
        ):  # With a part missing, a `not` or a `oneOf` would reject valid values.
            rules = {key: rules[key] for key in _OWN_KEYS if key in rules}
        _constrain(result, rules, reader.definitions)
    else:
        if rules:
            result.unchecked.append("has no single type, so it is passed as text, unchecked.")
        if not isinstance(result.default, str | None):
            result.default = canonical(result.default)
    if problem := _problem(result.type, result.constraints, result.default):
        raise BundleError(f'The `default` of definition "{name}" {problem}')
    return result


def _type_of(facts: Json) -> str | None:
    written = facts.get("type", [])
    names = {str(each) for each in (written if isinstance(written, list) else [written])}
    members = [facts["const"]] if "const" in facts else facts.get("enum")
    if not names and isinstance(members, list):
        names = {_TYPE_OF.get(type(each), "") for each in members if each is not None}
    if not names and str(facts.get("format")) in PATTERNS:
        names = {"string"}
    names -= {"null", "integer"} if "number" in names else {"null"}
    return _TYPES.get(names.pop()) if len(names) == 1 else None


def _constrain(result: BundleDefinition, rules: Json, definitions: Json) -> None:
    """Store the rules in a parameter's own keys where possible, and the rest in `schema`."""
    rest = {key: rule for key, rule in rules.items() if key != "type"}
    if isinstance(rest.get("enum"), list):
        rest["enum"] = [each for each in rest["enum"] if each is not None]
    for key in (key for key in _OWN_KEYS if key in rest):
        if rest[key] != [] and not _problem(result.type, {key: rest[key]}):
            result.constraints[key] = rest.pop(key)
    schema = rest | ({"$defs": definitions} if definitions else {})
    if rest and (problem := _problem(result.type, {"schema": schema})):
        result.unchecked.append(f"is not fully checked, since it {problem}")
    elif rest:
        result.constraints["schema"] = schema


def _problem(type_name: str, constraints: Json, value: Any = None) -> str:
    try:
        parameter = Parameter.model_validate({"value-type": type_name, **constraints})
        for member in parameter.enum:
            typed_value(parameter.replace(enum=()), member)
        Constraints(OperatorVersionSpec()).check(parameter, typed_value(parameter, value))
    except (BadValueError, ValueError) as error:
        return str(error)
    return ""


class _Reader:
    """Reads one definition, with all that it refers to."""

    def __init__(self, bundle: Bundle, name: str) -> None:
        self._name = name
        self._bundle = {"definitions": bundle.definitions}
        self.definitions: Json = {}
        self.remote_refs: set[str] = set()
        self.unchecked_formats: set[str] = set()
        self.has_read_only_part = False
        self.is_write_only = False
        """Whether any part is `writeOnly`, which makes the whole value a secret."""

    def resolved(self, schema: Any) -> Json:
        """Return the schema with a top-level `$ref` replaced by its target."""
        result, followed = dict(schema) if isinstance(schema, dict) else {}, set()
        while "$ref" in result:
            if (reference := str(result.pop("$ref"))) in followed:
                raise BundleError(f'Definition "{self._name}" has a `$ref` that leads to itself.')
            followed.add(reference)
            target = self._target(reference)
            result = (target if isinstance(target, dict) else {}) | result
        return result

    def with_all_of(self, top: Json) -> Json:
        parts = top.get("allOf")
        for part in parts if isinstance(parts, list) else ():
            top = self.resolved(part) | top
        return top

    def translated(self, schema: Any) -> Any:
        """Return the schema in draft 2020-12, without the keywords that check nothing."""
        if not isinstance(schema, dict):
            return schema
        self.is_write_only |= schema.get("writeOnly") is True
        self.has_read_only_part |= schema.get("readOnly") is True
        rules = {
            keyword: self._rule(keyword, rule)
            for keyword, rule in _modern_keywords(schema)
            if keyword in json_schemas.KEYWORDS - _ANNOTATIONS - {"$defs"}
        }
        return self._with_format(rules, str(schema.get("format")))

    def _with_format(self, rules: Json, name: str) -> Json:
        """Add a pattern that checks the format. JSON Schema has an unknown format ignored."""
        self.unchecked_formats |= {name} & UNCHECKED
        parts = rules.get("allOf", [])
        if name not in PATTERNS or not isinstance(parts, list):
            return rules
        return rules | {"allOf": [*parts, {"format": name, "pattern": PATTERNS[name]}]}

    def _rule(self, keyword: str, rule: Any) -> Any:
        if keyword == "$ref":
            return self._reference(str(rule))
        if keyword in json_schemas.LIST_OF_SCHEMAS and isinstance(rule, list):
            return list(map(self.translated, rule))
        if keyword in json_schemas.MAP_OF_SCHEMAS and isinstance(rule, dict):
            return {key: self.translated(each) for key, each in rule.items()}
        return self.translated(rule) if keyword in json_schemas.ONE_SCHEMA else rule

    def _reference(self, reference: str) -> str:
        name = reference.removeprefix("#/definitions/")
        name = name if re.fullmatch(r"[-\w.]+", name, re.ASCII) else digest_of(reference)
        if name not in self.definitions:
            self.definitions[name] = {}  # It may refer to itself.
            self.definitions[name] = self.translated(self._target(reference))
        return f"#/$defs/{name}"

    def _target(self, reference: str) -> Any:
        """Return a reference's target. Tools differ on what "#" is, so both meanings are tried.

        It may be the definition or the bundle.
        """
        if not reference.startswith("#"):
            self.remote_refs.add(reference)
            return {}
        steps = unquote(reference).split("/")[1:]
        for target in (self._bundle["definitions"][self._name], self._bundle):
            if (found := _follow_pointer(target, steps)) is not None:
                return found
        raise BundleError(
            f'Definition "{self._name}" has the `$ref` "{reference}", which names nothing. '
            'Write "#/definitions/NAME".'
        )


def _follow_pointer(value: Any, steps: list[str]) -> Any:
    for step in steps:
        if isinstance(value, list):
            value = {str(index): each for index, each in enumerate(value)}
        key = step.replace("~1", "/").replace("~0", "~")
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _modern_keywords(schema: Json) -> Iterator[tuple[str, Any]]:
    is_tuple = isinstance(schema.get("items"), list)
    names = {"items": "prefixItems", "additionalItems": "items"} if is_tuple else {}
    for keyword, rule in schema.items():
        if keyword == "dependencies" and isinstance(rule, dict):
            lists = {key: each for key, each in rule.items() if isinstance(each, list)}
            yield "dependentRequired", lists
            yield "dependentSchemas", {key: rule[key] for key in rule if key not in lists}
        else:
            yield names.get(keyword, keyword), rule
