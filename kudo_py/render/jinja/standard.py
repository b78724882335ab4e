"""Jinja's own filters, adapted so that they keep structure and never write Python."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any

from jinja2 import Environment, Undefined, pass_environment
from jinja2.filters import do_urlencode, make_attrgetter
from jinja2.runtime import Macro

from kudo_py.render.errors import UsageError
from kudo_py.render.jinja.filters import Filter, to_json
from kudo_py.render.jinja.output import BlockText, MacroOutput, plain, text
from kudo_py.render.placeholders import ComputedValue, MultilineValue, Piece, TemplateText

# Not repeatable, or for HTML: the latter return strings that escape whatever is added to them.
_REMOVED = {"random", "pprint", "safe", "e", "escape", "forceescape", "urlize", "xmlattr"}
_TAKE_TEXT = ("capitalize", "center", "lower", "title", "upper", "wordcount", "striptags")


def adapt_filters(filters: Mapping[str, Filter]) -> dict[str, Filter]:
    return {
        **{name: each for name, each in filters.items() if name not in _REMOVED},
        **{name: _given_text(filters[name]) for name in _TAKE_TEXT},
        **{name: _given_no_macro(filters[name]) for name in ("int", "float")},
        "default": _default,
        "d": _default,
        "format": _format,
        "indent": _indent,
        "join": _join,
        "replace": _replace,
        "string": text,
        "tojson": to_json,
        "trim": _trim,
        "urlencode": _urlencode,
    }


def formattable(value: Any) -> Any:
    """Return a value as text for `%`, except a number, which `%03d` needs as it is."""
    return value if type(value) in (int, float) else text(value)


def modulo(left: Any, right: Any) -> Any:
    if not isinstance(left, str):
        return left % right
    if isinstance(right, dict) and "%(" in left:
        return left % {name: formattable(each) for name, each in right.items()}
    return left % tuple(map(formattable, right if isinstance(right, tuple) else (right,)))


def _given_text(original: Filter) -> Filter:
    return wraps(original)(lambda value, *args, **kwargs: original(text(value), *args, **kwargs))


def _given_no_macro(original: Filter) -> Filter:
    """Raise for a macro, which the filter would take for 0."""
    return wraps(original)(
        lambda value, *args, **kwargs: original(
            plain(value) if isinstance(value, Macro) else value, *args, **kwargs
        )
    )


def _default(value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    unset = value is None or isinstance(value, Undefined)
    return default_value if unset or (boolean and not value) else value


def _format(value: Any, *args: Any, **kwargs: Any) -> Any:
    return modulo(text(value), kwargs or args)


@pass_environment
def _join(
    environment: Environment, value: Iterable[Any], d: str = "", attribute: Any = None
) -> str:
    if attribute is not None:
        value = map(make_attrgetter(environment, attribute), value)
    return text(d).join(map(text, value))


def _replace(value: Any, old: Any, new: Any, count: int = -1) -> str:
    return text(value).replace(text(old), text(new), count)


def _urlencode(value: Any) -> str:
    if isinstance(value, dict | list):
        pairs = value.items() if isinstance(value, dict) else value
        return do_urlencode([(text(key), text(each)) for key, each in pairs])
    return do_urlencode(text(value))


def _indent(value: Any, width: int | str = 4, first: bool = False, blank: bool = False) -> str:
    margin = " " * width if isinstance(width, int) else text(width)
    if margin.strip(" "):  # It becomes structure, and may have come from a parameter.
        raise UsageError("indent takes a number of spaces.")
    if isinstance(value, MacroOutput):
        return _indent_macro_output(value, margin, first, blank)
    if not isinstance(value, BlockText):
        if isinstance(plain(value), list | dict):
            raise UsageError(
                'indent takes text. For a list or a map, write "key: {{ value }}"; '
                "in a block scalar, use to_yaml or to_json first."
            )
        value = BlockText(text(value))
    first_margin = value.first_margin + (len(margin) if first else 0)
    return BlockText(value.content, (value.margin or 0) + len(margin), first_margin)


def _indent_macro_output(output: MacroOutput, margin: str, first: bool, blank: bool) -> MacroOutput:
    pieces: list[Piece] = []
    margin_due = first
    for piece in output.pieces:
        if isinstance(piece, MultilineValue) and piece.margin is not None:
            piece = replace(piece, margin=piece.margin + len(margin))
        if isinstance(piece, ComputedValue):
            pieces += (
                [TemplateText(margin, piece.template, piece.line), piece] if margin_due else [piece]
            )
            margin_due = False
            continue
        lines = []
        for line in piece.text.splitlines(keepends=True):
            lines.append(margin + line if margin_due and (blank or line != "\n") else line)
            margin_due = line.endswith("\n")
        pieces.append(replace(piece, text="".join(lines)))
    return MacroOutput(pieces)


def _trim(value: Any, chars: str | None = None) -> str:
    if isinstance(value, BlockText):
        return BlockText(value.content.strip(chars), value.margin)
    # With `chars` a parameter could choose which of the author's characters to drop.
    if chars is not None or not isinstance(value, MacroOutput):
        return text(value).strip(chars)
    from_start = _strip_edge(value.pieces, str.lstrip, counts_lines=True)
    from_end = _strip_edge(from_start[::-1], str.rstrip, counts_lines=False)
    return MacroOutput(from_end[::-1])


def _strip_edge(
    pieces: Sequence[Piece], strip: Callable[[str], str], *, counts_lines: bool
) -> list[Piece]:
    """Strip up to the first value, which stays even if empty: `key: ""` is not `key:`."""
    for index, piece in enumerate(pieces):
        if isinstance(piece, ComputedValue):
            data = strip(piece.data) if isinstance(piece.data, str) else piece.data
            return [replace(piece, data=data), *pieces[index + 1 :]]
        if left := strip(piece.text):
            lost = piece.text.count("\n") - left.count("\n") if counts_lines else 0
            return [TemplateText(left, piece.template, piece.line + lost), *pieces[index + 1 :]]
    return []
