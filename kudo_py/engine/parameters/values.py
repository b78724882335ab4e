"""The value of one parameter, typed as declared."""

import json
import math
import re
from collections.abc import Callable
from typing import Any

from kudo_py import kyaml
from kudo_py.api.parameters import Parameter
from kudo_py.engine.base.canonical import same
from kudo_py.engine.base.limits import MAX_VALUE_DEPTH
from kudo_py.engine.parameters.chart_values import NULL
from kudo_py.errors import KudoError, listing, suggest

_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_BOOLEANS = dict.fromkeys(("1", "t", "T", "true", "TRUE", "True"), True) | dict.fromkeys(
    ("0", "f", "F", "false", "FALSE", "False"), False
)
_INT64 = range(-(2**63), 2**63)


class BadValueError(KudoError):
    """A value is invalid. The error's text goes after the parameter's name."""


def typed_value(parameter: Parameter, given: Any) -> Any:
    """Convert natural YAML, or its text, to the parameter's type.

    Empty text is no value, except for a string.
    """
    if _nests_deeper(given, MAX_VALUE_DEPTH):
        raise BadValueError(f"nests more than {MAX_VALUE_DEPTH} levels deep. Flatten it.")
    if parameter.chart_value and (given == NULL or not parameter.value_type):
        return None if given == NULL else _whole(given)
    type_name = parameter.value_type or "string"
    if type_name not in TYPES:
        raise BadValueError(f'has the unknown type "{type_name}". {suggest(type_name, TYPES)}')
    convert = TYPES[type_name]
    if given is None or given == "":
        return given if type_name == "string" else None
    value = convert(given)
    allowed = [convert(member) for member in parameter.enum]
    if allowed and not any(same(value, member) for member in allowed):
        raise enum_error(value, allowed)
    return value


def enum_error(value: Any, allowed: list[Any]) -> BadValueError:
    """Return the error for a value that is not in the parameter's `enum`."""
    choices = listing(map(shown, allowed), limit=20)
    return BadValueError(f"cannot be {shown(value)}. Choose from: {choices}.")


def stored_text(value: Any) -> str:
    """Return data as KUDO stores a parameter: 1.0 is "1", a list is block YAML, null is no text."""
    if isinstance(value, list | dict):
        return kyaml.dump(value)
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(_whole(value))


def parse_boolean(given: Any) -> bool | None:
    return _BOOLEANS.get(str(given)) if isinstance(given, str | int) else None


def shown(value: Any) -> str:
    """Return a value as a message quotes it: as JSON, of at most 60 characters."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."


def _nests_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, list | dict):
        return False
    members = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_nests_deeper(each, levels - 1) for each in members)


def _string(given: Any) -> str:
    if isinstance(given, str):
        return given
    if isinstance(given, int):
        return json.dumps(given)
    if isinstance(given, float):
        raise BadValueError(
            f"is a string, but was given the number {given}: quote it, "
            "since YAML has already dropped any trailing zeros."
        )
    raise BadValueError(f"must be a string, not {shown(given)}. If that is text, quote it.")


def _integer(given: Any) -> int:
    value = int(given) if isinstance(given, str) and _INTEGER.fullmatch(given) else _whole(given)
    if type(value) is not int or value not in _INT64:
        raise BadValueError(f"must be an integer, such as 3, not {shown(given)}.")
    return value


def _number(given: Any) -> Any:
    value = float(given) if isinstance(given, str) and _NUMBER.fullmatch(given) else given
    if type(value) not in (int, float) or not math.isfinite(value):
        raise BadValueError(f"must be a number, such as 0.5, not {shown(given)}.")
    return _whole(value)


def _boolean(given: Any) -> bool:
    value = parse_boolean(given)
    if value is None:
        raise BadValueError(f"must be true or false, not {shown(given)}.")
    return value


def _collection(kind: type, description: str) -> Callable[[Any], Any]:
    def convert(given: Any) -> Any:
        try:
            value = kyaml.load(given, source="its text") if isinstance(given, str) else given
        except kyaml.YamlError as error:
            raise BadValueError(f"must be {description}: {error}") from None
        if value is not None and not isinstance(value, kind):
            raise BadValueError(f"must be {description}, not {shown(given)}.")
        return _whole(value or kind())

    return convert


def _whole(value: Any) -> Any:
    """Turn whole floats into integers, at any depth.

    The API server stores 2.0 as 2, and a value must equal itself when read back.
    """
    if isinstance(value, float) and value.is_integer() and int(value) in _INT64:
        return int(value)
    if isinstance(value, list):
        return [_whole(item) for item in value]
    if isinstance(value, dict):
        return {key: _whole(value[key]) for key in sorted(value)}
    return value


TYPES: dict[str, Callable[[Any], Any]] = {
    "string": _string,
    "integer": _integer,
    "number": _number,
    "boolean": _boolean,
    "array": _collection(list, "a list, such as [80, 443]"),
    "map": _collection(dict, "a map, such as {key: value}"),
}
