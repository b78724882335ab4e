"""Converts a parameter's value as written, in params.yaml, a file or a flag, to its stored form."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from kudo_py import kyaml
from kudo_py.api.operator_version import TemplateEngine
from kudo_py.api.parameters import Parameter
from kudo_py.engine.parameters.values import BadValueError, shown, stored_text, typed_value
from kudo_py.engine.spec.conventions import CONVENTIONS
from kudo_py.errors import listing
from kudo_py.packages.files.document import Location
from kudo_py.packages.loading import kudo_compat

_LEADING_ZERO = re.compile(r"(?P<sign>[-+]?)0+(?P<digits>[1-7][0-7]{1,20})")


def stored_value(parameter: Parameter, written: Any, engine: TemplateEngine) -> Any:
    """Return the value in its declared type, or as text for a KUDO package.

    A value that does not fit the type is returned for the checks to report.
    """
    if CONVENTIONS[engine].values_are_text:
        resolved = _resolve_scalars(written, kudo_compat.map_key)
        return None if written is None else stored_text(resolved)
    value = _as_declared_type(parameter, written)
    try:
        typed = typed_value(parameter, value)
    except BadValueError:
        return value
    return value if typed is None else typed


def plain_value(written: Any) -> Any:
    """Return the value as YAML reads it, for use where no type is declared."""
    return _resolve_scalars(written)


def as_written(written: Any) -> Any:
    """Return a number or a boolean as the text that was written."""
    return str(written) if isinstance(written, str) else written


def octal_ambiguity(parameter: Parameter, written: Any) -> str:
    """Return why a number could be octal or decimal, if so, worded to follow a parameter's name."""
    if parameter.value_type not in ("integer", "number") or not isinstance(written, str):
        return ""
    if not (number := _LEADING_ZERO.fullmatch(written.replace("_", ""))):
        return ""
    sign, digits = number["sign"], number["digits"]
    return (
        f"cannot be {written}: a leading zero means octal in YAML, and nothing in text. "
        f"Write {sign}{digits} for decimal, or {sign}0o{digits} for octal ({sign}{int(digits, 8)})."
    )


def yaml_warnings(parameter: Parameter, written: Any) -> Iterator[tuple[Location, str]]:
    """Yield the places in a list or a map that YAML probably reads differently than intended."""
    if parameter.value_type not in ("array", "map"):
        return
    leaves = list(_leaves(_parse_collection(written), ()))
    if changed := [(at, leaf) for at, leaf in leaves if _loses_its_spelling(leaf)]:
        readings = dict.fromkeys(f"{leaf} as {shown(leaf.value)}" for _, leaf in changed)
        advice = "Quote what is text, and write the rest as it is read."
        yield changed[0][0], f"is not stored as written: YAML reads {listing(readings)}. {advice}"
    if glued := [at for at, leaf in leaves if leaf is None and at and _looks_like_pair(at[-1])]:
        advice = 'Write "key: value", with a space after the colon.'
        yield glued[0], f"has the key {shown(glued[0][-1])} with no value. {advice}"


def _as_declared_type(parameter: Parameter, written: Any) -> Any:
    match parameter.value_type:
        case "" if parameter.chart_value:
            pass
        case "" | "string" if isinstance(written, str):
            return str(written)
        case "integer" | "number" if isinstance(written, str):
            return _number(written)
        case "array" | "map":
            return _resolve_scalars(_parse_collection(written))
    return _resolve_scalars(written)


def _number(written: str) -> Any:
    """Parse a number by YAML's rules, so that a flag and a file agree."""
    value: Any = kyaml.resolve(written)
    return value if type(value) in (int, float) and math.isfinite(value) else str(written)


def _parse_collection(written: Any) -> Any:
    """Parse a list or a map that was given as text."""
    if type(written) is str:
        with suppress(kyaml.YamlError):
            parsed = kyaml.load(written, source="", keep_spelling=True)
            if isinstance(parsed, list | dict):
                return parsed
    return written


def _resolve_scalars(value: Any, map_key: Callable[[Any], str] = str) -> Any:
    if isinstance(value, kyaml.NumberText | kyaml.BooleanText):
        return value.value
    if isinstance(value, list):
        return [_resolve_scalars(item, map_key) for item in value]
    if isinstance(value, dict):
        return {map_key(key): _resolve_scalars(item, map_key) for key, item in value.items()}
    return value


def _leaves(value: Any, at: Location) -> Iterator[tuple[Location, Any]]:
    if isinstance(value, list | dict):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*at, step))
    else:
        yield at, value


def _loses_its_spelling(leaf: Any) -> bool:
    return isinstance(leaf, kyaml.NumberText | kyaml.BooleanText) and (
        leaf.lower() != shown(leaf.value)
    )


def _looks_like_pair(key: str | int) -> bool:
    return isinstance(key, str) and (":" in key or "=" in key)
