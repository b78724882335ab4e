"""The text that a Go template wrote, read as KUDO reads it."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple, Self

from kudo_py import kyaml
from kudo_py.render import limits
from kudo_py.render.errors import RenderError
from kudo_py.render.manifests import Document

# As in KUDO, the newline belongs to the separator: a block scalar before it ends without one.
_SEPARATOR = "\n---"


class _Written(NamedTuple):
    text: str
    line: int
    computed: bool


def _document(root: kyaml.Node, error_at: Callable[[int, str], RenderError]) -> Document:
    construct = partial(kyaml.construct, root, source="", read_scalar=attrgetter("value"))
    try:
        return Document(construct(allow_duplicates=False), root, error_at)
    except kyaml.YamlError as fault:
        data = construct(allow_duplicates=True)  # Any other fault is raised again.
        warning = f"{error_at(fault.line, fault.problem)} The last one is used."
        return Document(data, root, error_at, warning)


class TextOutput:
    """Collects a template's text, and remembers which line of the template wrote each part."""

    def __init__(self, template: str) -> None:
        self._template = template
        self._parts: list[_Written] = []
        self._size = 0

    @classmethod
    def verbatim(cls, template: str, text: str) -> Self:
        output = cls(template)
        output.add(text, 1, computed=False)
        return output

    @property
    def text(self) -> str:
        return "".join(part.text for part in self._parts)

    def add(self, text: str, line: int, *, computed: bool) -> None:
        self._size += len(text)
        if self._size > limits.OUTPUT_BYTES:
            raise RenderError(self._template, line, limits.TOO_MUCH_OUTPUT)
        if text:
            self._parts.append(_Written(text, line, computed))

    def documents(self) -> Iterator[Document]:
        """Yield the documents that are not empty. Of two equal keys, the last wins."""
        start = 0
        for text in self.text.split(_SEPARATOR):
            error_at = partial(self._error, start, text)
            try:
                for root in kyaml.compose(text, source=""):
                    yield _document(root, error_at)
            except kyaml.YamlError as error:
                raise error_at(error.line, error.problem) from None
            start += len(text) + len(_SEPARATOR)

    def _error(self, start: int, document: str, line: int, problem: str) -> RenderError:
        """Return an error at the line of the template that wrote this line of the document."""
        *above, rest = document.split("\n", line - 1)
        # Indentation may be left over from the line of an `if`.
        indentation = len(rest) - len(rest.lstrip(" \t"))
        offset = start + sum(len(each) + 1 for each in above) + indentation
        starts = [0, *accumulate(len(part.text) for part in self._parts[:-1])]
        index = bisect_right(starts, offset) - 1
        part = self._parts[index]
        newlines = part.text.count("\n", 0, offset - starts[index])
        if not part.computed:
            return RenderError(self._template, part.line + newlines, problem)
        if newlines:
            problem += ' A value here has several lines. Pass it through "nindent" or "quote".'
        return RenderError(self._template, part.line, problem)
