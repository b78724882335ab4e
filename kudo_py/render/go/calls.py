"""Calls a function as Go would, with its annotations standing for Go's types."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from gotpl.runtime.results import unwrap_function_result

from kudo_py.render.errors import UsageError
from kudo_py.render.go.data import TYPE_NAMES, NilMap, NilSlice, type_name

_KINDS = {kind.__name__: kind for kind in TYPE_NAMES} | {"Sequence": list}
_NILS: dict[type, type] = {dict: NilMap, list: NilSlice}
_CONVERTERS = {str: "toString", int: "int", float: "float64"}


@dataclass(frozen=True)
class Constant:
    """A number written in the template. It takes the type that a function wants, if it fits."""

    value: Any


@dataclass(frozen=True)
class _Signature:
    kinds: list[type]
    fewest: int
    variadic: bool


def call(function: Callable[..., Any], arguments: list[Any], receiver: tuple[Any, ...] = ()) -> Any:
    """Check the arguments and call the function, or raise UsageError. A `receiver` goes first."""
    signature = _signature(function, len(receiver))
    kinds, count = signature.kinds, len(arguments)
    if count < signature.fewest or (count > len(kinds) and not signature.variadic):
        wanted = f"{'at least ' * signature.variadic}{signature.fewest}"
        raise UsageError(f"the number of arguments must be {wanted}, not {count}.")
    typed = [
        _typed(argument, kinds[min(index, len(kinds) - 1)], index + 1)
        for index, argument in enumerate(arguments)
    ]
    try:
        return unwrap_function_result(function(*receiver, *typed))
    except (UsageError, MemoryError, RecursionError):
        raise
    except Exception as error:  # Go also turns a function's panic into an error.
        raise UsageError(f"{str(error).rstrip('.')}.") from None


@cache
def _signature(function: Callable[..., Any], skipped: int) -> _Signature:
    everything = list(inspect.signature(function).parameters.values())[skipped:]
    positional = [each for each in everything if each.kind is not each.KEYWORD_ONLY]
    variadic = any(each.kind is each.VAR_POSITIONAL for each in positional)
    fewest = sum(each.default is each.empty for each in positional) - variadic
    return _Signature([_kind(each.annotation) for each in positional], fewest, variadic)


def _kind(annotation: Any) -> type:
    """Return the type that an annotation names. gotpl has some annotations as text."""
    name = annotation if isinstance(annotation, str) else getattr(annotation, "__name__", "")
    return _KINDS.get(name.partition("[")[0], object)


def _typed(value: Any, kind: type, position: int) -> Any:
    if isinstance(value, Constant):
        value = value.value
        if kind in (int, float) and type(value) in (int, float) and kind(value) == value:
            return kind(value)
    if value is None and kind in _NILS:
        return _NILS[kind]()
    if kind is object or type_name(value) == TYPE_NAMES[kind]:
        return value
    advice = f' Convert it with "{_CONVERTERS[kind]}".' if kind in _CONVERTERS else ""
    raise UsageError(
        f"argument {position} must be {TYPE_NAMES[kind]}, not {type_name(value)}.{advice}"
    )
