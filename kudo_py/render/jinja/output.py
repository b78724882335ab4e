"""What a template writes: the pieces of a `TemplateOutput`, where plain Jinja writes strings."""

import math
from collections.abc import Iterable, Iterator, MappingView, Sequence
from typing import Any, Self

from jinja2 import StrictUndefined, Undefined

from kudo_py import kyaml
from kudo_py.render import limits, placeholders
from kudo_py.render.errors import UsageError
from kudo_py.render.placeholders import (
    ComputedValue,
    MultilineValue,
    Piece,
    TemplateText,
    as_text,
    piece_text,
)

_MAX_INTEGER = 2**64 - 1


class MacroOutput(str):
    """The output of a macro or a block.

    Written out as it is, it gives its pieces back. To everything else it is its finished text,
    and whatever is made from that is an ordinary string, and so a value.
    """

    pieces: Sequence[Piece]

    def __new__(cls, pieces: Sequence[Piece]) -> Self:
        output = super().__new__(cls, "".join(map(piece_text, pieces)))
        output.pieces = pieces
        return output


class BlockText(str):
    """Text from `to_yaml` or `indent`, which remembers how to sit in a block scalar.

    To everything else it is the text that plain Jinja would give.
    """

    content: str
    margin: int | None
    first_margin: int

    def __new__(cls, content: str, margin: int | None = None, first_margin: int = 0) -> Self:
        block_text = super().__new__(
            cls, " " * first_margin + placeholders.indent_later_lines(content, margin or 0)
        )
        block_text.content, block_text.margin, block_text.first_margin = (
            content,
            margin,
            first_margin,
        )
        return block_text


def written(result: Any, template: str, line: int) -> ComputedValue | MacroOutput:
    """Return what `{{ result }}` writes."""
    if isinstance(result, MacroOutput):
        return result
    if isinstance(result, BlockText):
        lines = MultilineValue(plain(result.content), template, line, result.margin)
        return MacroOutput((TemplateText(" " * result.first_margin, template, line), lines))
    if type(result) is Undefined:  # An `if` with no `else` writes nothing.
        return MacroOutput(())
    return ComputedValue(plain(result), template, line)


def gather(output: Iterable[Piece | MacroOutput]) -> list[Piece]:
    """Collect the pieces of a template or a block, within the limit on output."""
    pieces: list[Piece] = []
    size = 0
    for each in output:
        if isinstance(each, TemplateText):
            pieces.append(each)
            size += len(each.text)
        elif isinstance(each, ComputedValue):
            pieces.append(each)
            size += len(each.data) + 1 if isinstance(each.data, str) else 1
        else:
            pieces += each.pieces
            size += len(each)
        if size > limits.OUTPUT_BYTES:
            raise UsageError(limits.TOO_MUCH_OUTPUT)
    return pieces


def text(result: Any) -> str:
    """Return a value as text.

    Unlike `str`, this gives "true", JSON and not Python, and "" for none.
    """
    return as_text(plain(result))


def plain(result: Any, depth: int = 0) -> Any:
    """Return the result of an expression as JSON data."""
    if isinstance(result, str):
        if not result.isascii():
            result.encode()  # Refuses half a surrogate pair.
        return str(result)
    if isinstance(result, int | float):
        return _number(result)
    if result is None or type(result) is Undefined:
        return None
    if isinstance(result, StrictUndefined):
        result._fail_with_undefined_error()
    if depth >= kyaml.MAX_DEPTH:
        raise UsageError(f"this value nests more than {kyaml.MAX_DEPTH} deep. Flatten it.")
    if isinstance(result, dict):
        entries = {text(key): plain(value, depth + 1) for key, value in result.items()}
        if len(entries) < len(result):
            raise UsageError("two keys of this map are the same as text. Remove one.")
        return entries
    if isinstance(result, list | tuple | range | Iterator | MappingView):
        return [plain(item, depth + 1) for item in result]  # type: ignore[union-attr]
    if callable(result):
        raise UsageError("this is a function or a macro, not a value. Call it: add ().")
    raise UsageError(
        f"a value of type {type(result).__name__} cannot be written out. "
        "Give text, a number, a boolean, a list or a map."
    )


def _number(number: int | float) -> int | float:
    if isinstance(number, float):
        if not math.isfinite(number):
            raise UsageError("this number is infinite or NaN, which Kubernetes cannot hold.")
        # Division always gives a float, but `replicas: {{ 6 / 2 }}` must be 3.
        return int(number) if number.is_integer() and abs(number) < _MAX_INTEGER else number
    if abs(number) > _MAX_INTEGER:
        raise UsageError("this number has more than 64 bits, which Kubernetes cannot hold.")
    return number
