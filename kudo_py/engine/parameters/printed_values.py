"""Reads what a command has printed as a value of a parameter's type."""

from typing import Any

from pydantic_core import from_json

from kudo_py.api.parameters import Parameter
from kudo_py.engine.parameters.values import BadValueError, typed_value

EXPECTED = {
    "string": "UTF-8 text",
    "integer": "an integer",
    "number": "a number",
    "boolean": "true or false",
    "array": "a JSON array",
    "map": "a JSON object",
}
"""What a command must print for each type, as messages word it."""

_JSON_TYPES = {"array": list, "map": dict}


def value_of(printed: str, type_name: str) -> Any:
    """Return the value, or None if the text is not of this type."""
    given: Any = printed.strip()
    try:
        if type_name in _JSON_TYPES:  # Not YAML, in which "ERROR: no such key" is a map.
            given = from_json(given, allow_inf_nan=False)
            if not isinstance(given, _JSON_TYPES[type_name]):
                return None
        return typed_value(Parameter(name="", value_type=type_name), given)
    except (ValueError, BadValueError):
        return None
