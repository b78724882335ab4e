"""Converts nodes to plain JSON data, and finds the line of a path in that data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from kudo_py.kyaml.errors import YamlError
from kudo_py.kyaml.nodes import Collection, Node, Scalar, compose
from kudo_py.kyaml.scalars import BooleanText, NumberText, format_scalar

ReadScalar = Callable[[Scalar], Any]

_value: ReadScalar = attrgetter("value")


def load_all(
    text: str, *, source: str, keep_spelling: bool = False, allow_duplicates: bool = False
) -> list[Any]:
    """Return every document that is not empty. `source` names the text in errors.

    With `keep_spelling` a number comes as a `NumberText`, and a boolean as a `BooleanText`. With
    `allow_duplicates` the last of two equal keys wins.
    """
    constructor = _Constructor(source, _as_typed if keep_spelling else _value, allow_duplicates)
    return [constructor.data(root) for root in compose(text, source=source)]


def load(
    text: str, *, source: str, keep_spelling: bool = False, allow_duplicates: bool = False
) -> Any:
    """Return the only document, or None if there is none. The options are those of `load_all`."""
    roots = compose(text, source=source)
    if len(roots) > 1:
        raise YamlError(
            source,
            roots[1].line,
            'a second document starts here, where only one is read. Remove the "---" above it.',
        )
    constructor = _Constructor(source, _as_typed if keep_spelling else _value, allow_duplicates)
    return constructor.data(roots[0]) if roots else None


def construct(root: Node, *, source: str, read_scalar: ReadScalar, allow_duplicates: bool) -> Any:
    """Return one composed document as data. `read_scalar` may put any data in a scalar's place."""
    return _Constructor(source, read_scalar, allow_duplicates).data(root)


def line_in(node: Node, path: Sequence[str | int]) -> int:
    """Return the line of a path of keys and indexes, or of its nearest ancestor."""
    line = node.line
    for step in path:
        if (found := _child(node, step)) is None:
            break
        line, node = found
    return line


def _child(node: Node, step: str | int) -> tuple[int, Node] | None:
    if isinstance(node, Scalar):
        return None
    if not node.is_map:
        if isinstance(step, int) and 0 <= step < len(node.children):
            return node.children[step].line, node.children[step]
        return None
    for key, value in reversed(list(node.pairs())):
        if _is_merge(key):
            if found := _child(value, step):
                return found
        elif isinstance(key, Scalar) and step in (key.text, _key_text(key.value)):
            return key.line, value
    return None


@dataclass(frozen=True, slots=True)
class _Constructor:
    source: str
    read_scalar: ReadScalar
    allow_duplicates: bool

    def data(self, node: Node) -> Any:
        if isinstance(node, Scalar):
            return self.read_scalar(node)
        if node.is_map:
            return self._map(node)
        return [self.data(child) for child in node.children]

    def _map(self, node: Collection) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        written: set[str] = set()
        for key_node, value_node in node.pairs():
            if _is_merge(key_node):
                # Unlike the YAML standard, Kubernetes lets a merge replace the keys above it.
                entries |= self._merged(value_node, key_node.line)
                continue
            key = self._key(key_node)
            if key in written and not self.allow_duplicates:
                raise YamlError(
                    self.source,
                    key_node.line,
                    f'the key "{key[:100]}" is already in this map. Remove or rename one of them.',
                )
            written.add(key)
            entries[key] = self.data(value_node)
        return entries

    def _key(self, node: Node) -> str:
        key = self.data(node)
        if key is None or isinstance(key, list | dict):
            raise YamlError(
                self.source,
                node.line,
                "a key must be text, not null, a list or a map. If this is text, quote it.",
            )
        return key if isinstance(key, BooleanText) else _key_text(key)

    def _merged(self, node: Node, line: int) -> dict[str, Any]:
        given = self.data(node)
        maps = [] if given is None else given if isinstance(given, list) else [given]
        if not all(isinstance(each, dict) for each in maps):
            raise YamlError(
                self.source, line, '"<<" merges maps: give it a map or a list of maps, or quote it.'
            )
        return {key: value for each in reversed(maps) for key, value in each.items()}


def _is_merge(key: Node) -> bool:
    return isinstance(key, Scalar) and key.plain and key.text == "<<"


def _key_text(value: Any) -> str:
    return str(value) if isinstance(value, str) else format_scalar(value)


def _as_typed(scalar: Scalar) -> Any:
    value = scalar.value
    if isinstance(value, bool):
        return BooleanText(scalar.text)
    if isinstance(value, int | float):
        return NumberText(scalar.text, value)
    return value
