"""The functions of Go's text/template."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gotpl import GoFormatSpec
from gotpl.runtime.sync_vm import _builtin_functions

from kudo_py.render.errors import UsageError
from kudo_py.render.go.data import TextMap, encoded, printed, sprintf, type_name


def _and(first: Any, *others: Any) -> Any:
    *earlier, last = first, *others
    return next((each for each in earlier if not each), last)


def _or(first: Any, *others: Any) -> Any:
    *earlier, last = first, *others
    return next((each for each in earlier if each), last)


def _check_comparable(left: Any, right: Any, kinds: Callable[[Any], bool]) -> None:
    if type_name(left) == type_name(right) and kinds(left):
        return
    advice = ""
    if {type(left), type(right)} <= {str, int, float}:
        advice = ' A parameter is text, and a number in a list or a map is a float: use "int".'
    elif {type(left), type(right)} == {str, bool}:
        advice = ' A parameter is text: compare it with "true", in quotes.'
    raise UsageError(f"cannot compare {type_name(left)} with {type_name(right)}.{advice}")


def _equal(left: Any, right: Any) -> bool:
    _check_comparable(left, right, lambda value: not isinstance(value, list | dict))
    return bool(left == right)


def _ordering(compare_values: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def compare(left: Any, right: Any) -> bool:
        _check_comparable(left, right, lambda value: type(value) in (str, int, float))
        return compare_values(left, right)

    return compare


def _index(value: Any, *keys: Any) -> Any:
    for key in keys:
        if isinstance(value, dict) and isinstance(key, str):
            value = value.get(key, "" if isinstance(value, TextMap) else None)
        elif isinstance(value, list | str) and type(key) is int:
            items = encoded(value) if isinstance(value, str) else value
            if not 0 <= key < len(items):
                raise UsageError(f"{key} is out of range, since the length is {len(items)}.")
            value = items[key]
        else:
            raise UsageError(f"cannot look up {type_name(key)} in {type_name(value)}.")
    return value


def _length(value: Any) -> int:
    if not isinstance(value, str | list | dict):
        raise UsageError(f"{type_name(value)} has no length.")
    return len(encoded(value) if isinstance(value, str) else value)


def _print(*values: Any) -> str:
    """Join the values, with a space between two of which neither is text."""
    return "".join(
        printed(value)
        if isinstance(before, str) or isinstance(value, str)
        else f" {printed(value)}"
        for before, value in zip(("", *values), values, strict=False)
    )


def _printf(layout: str, *values: Any) -> str:
    return sprintf(layout, *(_Compound(each) if _is_compound(each) else each for each in values))


def _is_compound(value: Any) -> bool:
    return not isinstance(value, str | int | float | None)


@dataclass(frozen=True)
class _Compound:
    """Formats as Go does: each item of a list or a map, and the text of a time or a version."""

    value: Any

    def __str__(self) -> str:
        return printed(self.value)

    def __go_format__(self, spec: GoFormatSpec) -> str:
        width = "" if spec.width is None else spec.width
        precision = "" if spec.precision is None else f".{spec.precision}"
        layout = f"%{spec.flags}{width}{precision}{spec.verb}"
        if spec.verb in "vT":
            return sprintf(layout, self.value)

        def item(value: Any) -> str:
            return "<nil>" if value is None else _printf(layout, value)

        if isinstance(self.value, list):
            return f"[{' '.join(map(item, self.value))}]"
        if isinstance(self.value, dict):
            pairs = (f"{item(key)}:{item(self.value[key])}" for key in sorted(self.value))
            return f"map[{' '.join(pairs)}]"
        return sprintf(layout, str(self.value))


BUILTINS: dict[str, Callable[..., Any]] = {
    **{name: _builtin_functions("go")[name] for name in ("html", "js", "urlquery")},
    "and": _and,
    "or": _or,
    "not": lambda value: not value,
    "eq": lambda left, right, *more: any(_equal(left, each) for each in (right, *more)),
    "ne": lambda left, right: not _equal(left, right),
    **{name: _ordering(getattr(operator, name)) for name in ("lt", "le", "gt", "ge")},
    "index": _index,
    "len": _length,
    "print": _print,
    "printf": _printf,
    "println": lambda *values: " ".join(map(printed, values)) + "\n",
}
