"""Parses a template's output as YAML in such a way that a value cannot inject structure.

The output keeps what the author wrote apart from what was computed. Only the former is parsed, with
a placeholder for each value; the values then go into the parsed data. No value ever meets the
parser, and no template ever sees a placeholder, so there is nothing to escape or to forge.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kudo_py import kyaml
from kudo_py.render import limits
from kudo_py.render.cache import SizedCache
from kudo_py.render.errors import RenderError
from kudo_py.render.manifests import Document

# Unicode sets these two aside for a program's internal use.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_PLACEHOLDER = re.compile(f"{_OPEN}([0-9]+){_CLOSE}")
_RESERVED = re.compile(rf"[{_OPEN}{_CLOSE}]|\\(?:u|U0000)[fF][dD][dD][01]")
_VALUE_ON_ITS_OWN = re.compile(rf"\s*{_PLACEHOLDER.pattern}\s*")
_JINJA_COMMENT = re.compile(r"(?<!\$)\{#\s")
_BLOCK_HEADER = re.compile(r"(?:^|\s)[|>][-+0-9]{0,2}(?:\s+#.*)?\s*$")
_LATER_LINE = re.compile(r"\n(?=[^\n])")

_INDENT_OUTSIDE_BLOCK = (
    "indent is not needed outside a block scalar: a value arrives whole, and a list or a map needs "
    'no to_yaml. Write "key: {{ value }}". To embed a file, put this under "key: |".'
)

_skeletons: SizedCache[list[kyaml.Node]] = SizedCache(limits.MIB)


@dataclass(slots=True)
class TemplateText:
    """Text as the author wrote it."""

    text: str
    template: str
    line: int


@dataclass(slots=True)
class ComputedValue:
    """Plain JSON data that the template computed."""

    data: Any
    template: str
    line: int


@dataclass(slots=True)
class MultilineValue(ComputedValue):
    """Text that a block scalar lays out. It is one placeholder, however many lines it has."""

    margin: int | None
    """The width that was given to `indent`, if it was used."""


Piece = TemplateText | ComputedValue


def as_text(data: Any) -> str:
    """Return plain JSON data as it reads inside a string."""
    if isinstance(data, str):
        return data
    if data is None:
        return ""
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def piece_text(piece: Piece) -> str:
    """Return a piece as the text that plain Jinja would write."""
    if isinstance(piece, TemplateText):
        return piece.text
    if isinstance(piece, MultilineValue):
        return indent_later_lines(piece.data, piece.margin or 0)
    return as_text(piece.data)


class TemplateOutput:
    """The pieces that a template wrote, before they are parsed as YAML."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._pieces = pieces
        self._substituted = 0
        self._skeleton = "".join(
            piece.text if isinstance(piece, TemplateText) else f"{_OPEN}{index}{_CLOSE}"
            for index, piece in enumerate(pieces)
        )

    def documents(self) -> Iterator[Document]:
        """Parse the output, substitute the values, and yield each document that is not empty."""
        with self._yaml_errors_located():
            for root in self._roots():
                data = kyaml.construct(
                    root, source="", read_scalar=self._substitute, allow_duplicates=False
                )
                if data is not None:
                    yield Document(data, root, self.error)

    def error(self, output_line: int, problem: str) -> RenderError:
        """Return an error at the line of the template that wrote this line of the output."""
        start = 1
        origin = self._pieces[0].template, self._pieces[0].line
        for piece in self._pieces:
            lines = piece.text.split("\n") if isinstance(piece, TemplateText) else [_OPEN]
            offset = output_line - start
            if 0 <= offset < len(lines):
                origin = piece.template, piece.line + offset
                # Indentation may be left over from the line of an `if` or a macro call.
                if lines[offset].strip():
                    break
            start += len(lines) - 1
        return RenderError(*origin, problem)

    def _roots(self) -> list[kyaml.Node]:
        # Instances of one package mostly differ in values alone, and so share their skeletons.
        roots = _skeletons.get(self._skeleton)
        if roots is None:
            roots = kyaml.compose(self._skeleton, source="")
            _skeletons.add(self._skeleton, roots, len(self._skeleton) + 100)
        return roots

    def _substitute(self, scalar: kyaml.Scalar) -> Any:
        if _OPEN not in scalar.text:
            return scalar.value
        if scalar.plain and (alone := _PLACEHOLDER.fullmatch(scalar.text)):
            return self._data(alone, scalar)
        text = _PLACEHOLDER.sub(lambda found: as_text(self._data(found, scalar)), scalar.text)
        self._substituted += len(text)
        if self._substituted > limits.OUTPUT_BYTES:
            raise self.error(scalar.line, limits.TOO_MUCH_OUTPUT)
        return text

    def _data(self, placeholder: re.Match[str], scalar: kyaml.Scalar) -> Any:
        piece = self._pieces[int(placeholder[1])]
        assert isinstance(piece, ComputedValue), (
            "reject_reserved() keeps placeholders out of sources"
        )
        if not isinstance(piece, MultilineValue):
            return piece.data
        line = self._placeholder_lines[placeholder[0]]
        if not scalar.plain and scalar.line < line and _opens_block(self._line(scalar.line)):
            before, after = scalar.text[: placeholder.start()], scalar.text[placeholder.end() :]
            return _indent_in_block(piece.data, piece.margin, self._line(line), before, after)
        if piece.margin is not None:
            raise RenderError(piece.template, piece.line, _INDENT_OUTSIDE_BLOCK)
        return piece.data

    def _line(self, number: int) -> str:
        return self._lines[number - 1]

    @cached_property
    def _lines(self) -> list[str]:
        return self._skeleton.splitlines()  # At the same characters as YAML.

    @cached_property
    def _placeholder_lines(self) -> dict[str, int]:
        return {
            found[0]: number
            for number, line in enumerate(self._lines, 1)
            for found in _PLACEHOLDER.finditer(line)
        }

    @contextmanager
    def _yaml_errors_located(self) -> Iterator[None]:
        try:
            yield
        except kyaml.YamlError as error:
            raise self.error(error.line, error.problem + self._hint(error.line)) from None

    def _hint(self, output_line: int) -> str:
        nearby = self._skeleton.split("\n")[max(output_line - 2, 0) : output_line]
        if any(_JINJA_COMMENT.search(line) for line in nearby):
            return ' "{#" does not open a comment here: write {%# ... #%}.'
        if any(_VALUE_ON_ITS_OWN.fullmatch(line) for line in nearby):
            return (
                ' A value cannot add lines. To add the entries of a map, write "<<: {{ value }}"; '
                "for the items of a list, use a for loop. In a block scalar, indent the {{ itself."
            )
        return ""


def reject_reserved(template: str, text: str) -> None:
    """Reject a template that contains either of the two characters that delimit placeholders."""
    if found := _RESERVED.search(text):
        raise RenderError(
            template,
            text.count("\n", 0, found.start()) + 1,
            "the characters U+FDD0 and U+FDD1 are reserved. Pass them in a parameter.",
        )


def _opens_block(line: str) -> bool:
    return _BLOCK_HEADER.search(line) is not None


def indent_later_lines(text: str, width: int) -> str:
    """Indent every line except the first and those that are empty."""
    return _LATER_LINE.sub("\n" + " " * width, text)


def _indent_in_block(
    text: str, margin: int | None, written_line: str, before: str, after: str
) -> str:
    """Indent `text` to go between `before` and `after`, which are a block scalar's contents.

    A `margin` counts from the edge of the template, as in plain Jinja, so the block's own
    indentation comes off it. Without one, the later lines go under the first.
    """
    lead = before.rpartition("\n")[2]
    if margin is None:
        width = 0 if lead.strip(" -") else len(lead)
    else:
        width = margin - (_indentation(written_line) - _indentation(lead))
    if after[:1] in ("", "\n"):  # The block ends this line itself.
        text = text.removesuffix("\n")
    return indent_later_lines(text, width)


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
