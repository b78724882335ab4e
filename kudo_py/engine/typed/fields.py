"""One parameter as a field of a CRD's schema."""

import re
from contextlib import suppress
from typing import Any

from kudo_py.api.base import Json
from kudo_py.api.parameters import Parameter
from kudo_py.engine.base.canonical import same
from kudo_py.engine.parameters.chart_values import NULL
from kudo_py.engine.parameters.patterns import WorkBudget
from kudo_py.engine.parameters.values import BadValueError, typed_value
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.structural import ANYTHING, as_json_schema, structural

RULES = "x-kubernetes-validations"

_JSON_TYPES = {name: name for name in ("integer", "number", "boolean", "array")} | {"map": "object"}
_IMMUTABLE = {"rule": "self == oldSelf", "message": "It is immutable. Set it back."}
_SAME_WORDS = ("minimum", "maximum", "pattern")
_MAX_STEPS = 1_000_000
_REACHABLE = re.compile(r"[A-Za-z_./-][\w./-]*", re.ASCII)
_CEL_ESCAPES = {"__": "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__"}
_CEL_WORDS = (
    "true false null in as break const continue else for function if import let loop package "
    "namespace return var void while"
)


def takes_anything(parameter: Parameter) -> bool:
    return bool(parameter.chart_value) and not parameter.value_type


def field_value(parameter: Parameter, given: Any) -> Any:
    """Convert a value to the type of its field.

    A KUDO package has text for numbers, and types that are none.
    """
    if takes_anything(parameter):
        return given
    type_name = parameter.value_type if parameter.value_type in _JSON_TYPES else "string"
    if parameter.chart_value and given == NULL and type_name != "string":
        raise BadValueError(
            f"cannot be null in a typed object, where it has the type {type_name}. "
            "Give it a value; in a map, a key can be null."
        )
    return typed_value(Parameter(value_type=type_name), given)


def default_of(parsed_version: ParsedVersion, name: str) -> Any:
    """Return the parameter's default in the type of its field.

    It is None if it is secret, or if an object that stored it would be given something else.
    """
    parameter, default = parsed_version.parameters[name], parsed_version.defaults.get(name)
    if parameter.default is not None and not parameter.is_secret:
        with suppress(BadValueError):
            value = field_value(parameter, default)
            # Empty text is not held to a `schema`, but a CRD's default is.
            is_unfit = value == "" and parameter.json_schema and why_unfit(field_of(parameter), "")
            if same(parsed_version.value(parameter, value), default) and not is_unfit:
                return value
    return None


def needs_stored_default(parsed_version: ParsedVersion, name: str) -> bool:
    """Return whether the API server is to store this parameter's default, which is for good.

    It checks `immutable` only of a value that is there, and answers `GET /scale` with an error
    unless the number is. Any other default would hide that of a newer version.
    """
    parameter = parsed_version.parameters.get(name)
    return parameter is not None and (parameter.immutable or is_scaled(parsed_version, name))


def is_scaled(parsed_version: ParsedVersion, name: str) -> bool:
    request = parsed_version.spec.custom_resource
    return bool(request and request.scale and request.scale.parameter == name)


def is_required(parameter: Parameter) -> bool:
    return parameter.required and parameter.default is None and not parameter.generate


def field_of(parameter: Parameter) -> Json:
    """Return the parameter's schema, with no default and no description."""
    if takes_anything(parameter):
        return {ANYTHING: True}
    type_name = _JSON_TYPES.get(parameter.value_type, "string")
    schema = {} if parameter.is_merged else dict(parameter.json_schema or {})
    schema |= {key: value for key, value in parameter.to_json().items() if key in _SAME_WORDS}
    if parameter.enum and not parameter.merge:
        schema["enum"] = list(_members(parameter))
    if type_name == "string" and not is_required(parameter) and not parameter.default:
        schema |= _or_empty(schema)
    field = structural(schema, type_name)
    field.pop("description", None)
    if parameter.immutable and _is_typed_throughout(field):
        field[RULES] = [_IMMUTABLE]
    return field


def _members(parameter: Parameter) -> list[Any]:
    members = []
    for member in parameter.enum:
        with suppress(BadValueError):
            members.append(field_value(parameter, member))
    return [each for each in members if each is not None]


def _or_empty(schema: Json) -> Json:
    """Widen the schema to allow empty text, which is how such a parameter is left unset."""
    wider: Json = {"pattern": f"^$|{schema['pattern']}"} if "pattern" in schema else {}
    if schema.get("enum") and "" not in schema["enum"]:
        wider["enum"] = [*schema["enum"], ""]
    return wider


def _is_typed_throughout(field: Json) -> bool:
    """Return whether every level has a type. CEL cannot see a list whose items have no type."""
    inner = field.get("items") or field.get("additionalProperties")
    return "type" in field and (inner is None or _is_typed_throughout(inner))


def why_unfit(field: Json, value: Any) -> str:
    """Return why the API server would reject or prune the value. It goes after the field's name."""
    from kudo_py.engine.parameters import json_schemas

    try:
        json_schemas.check_value(as_json_schema(field), value, WorkBudget(_MAX_STEPS))
    except BadValueError as error:
        return str(error)
    return ""


def cel_name(name: str) -> str:
    """Return the name as Kubernetes escapes it for CEL, or "" if CEL cannot reach such a field."""
    if name in _CEL_WORDS.split():
        return f"__{name}__"
    if not _REACHABLE.fullmatch(name):
        return ""
    return re.sub(r"__|[./-]", lambda found: _CEL_ESCAPES[found[0]], name)
