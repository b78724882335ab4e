"""The value of one parameter of a KUDO package: text, unless it is a list or a map."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from kudo_py import kyaml
from kudo_py.api.parameters import Parameter
from kudo_py.engine.parameters.values import BadValueError, enum_error, stored_text, typed_value

COLLECTIONS = {"array": list, "map": dict}

_LEADING_ZEROS = re.compile(r"^([+-]?)0+(?=[0-9])")
# Numbers to Go, and not to JSON.
_NOT_FINITE = re.compile(r"[+-]?inf(inity)?|nan", re.IGNORECASE)
_HEXADECIMAL = re.compile(r"[+-]?0x([0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)p[+-]?[0-9]+", re.IGNORECASE)


def text_value(parameter: Parameter, given: Any) -> Any:
    """Return the value that an Instance gives, after KUDO's checks.

    Its spelling is kept: "True", "1.0".
    """
    if given is None or given == "":
        return unchecked_value(parameter, given)
    if parameter.value_type not in COLLECTIONS:
        _check_scalar(parameter.value_type, given)
    value = unchecked_value(parameter, given)
    if parameter.enum and stored_text(given) not in map(stored_text, parameter.enum):
        allowed = [unchecked_value(parameter, member) for member in parameter.enum]
        if value not in allowed:
            raise enum_error(value, allowed)
    return value


def unchecked_value(parameter: Parameter, given: Any) -> Any:
    """Return the value without checks, as KUDO reads a default.

    A list or a map may be None, which Go tells from empty.
    """
    if parameter.value_type not in COLLECTIONS:
        return stored_text(given)
    try:
        data = _parsed(given) if isinstance(given, str) else given
    except kyaml.YamlError as error:
        raise BadValueError(f"must be YAML for its {parameter.value_type}: {error}") from None
    if data is None:
        return None
    # Given the text again, typed_value() says what is wrong with it.
    fits = isinstance(data, COLLECTIONS[parameter.value_type])
    return typed_value(Parameter(value_type=parameter.value_type), data if fits else given)


def as_declared(declarations: Iterable[Parameter], values: dict[str, Any]) -> dict[str, Any]:
    """Convert text values to their declared types. One that only KUDO would accept stays text."""
    typed = dict(values)
    for each in (each for each in declarations if each.name in values):
        with suppress(BadValueError):
            typed[each.name] = typed_value(Parameter(value_type=each.value_type), values[each.name])
    return typed


def _parsed(text: str) -> Any:
    documents = kyaml.load_all(text, source="its text", allow_duplicates=True)
    return documents[0] if documents else None


def _check_scalar(type_name: str, given: Any) -> None:
    if type_name not in ("integer", "number", "boolean"):
        type_name = "string"
    elif isinstance(given, str) and type_name != "boolean":
        if type_name == "number" and (
            _NOT_FINITE.fullmatch(given) or _HEXADECIMAL.fullmatch(given)
        ):
            return
        given = _LEADING_ZEROS.sub(r"\1", given)
    typed_value(Parameter(value_type=type_name), given)
