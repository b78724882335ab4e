"""Parses text into a tree of nodes that know their lines, within limits of depth and size.

The tree is built from libyaml's events, because its own composer recurses in C without a bound.
"""

import base64
import json
import math
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from kudo_py.kyaml.errors import ODD_INDENTATION, YamlError, explain
from kudo_py.kyaml.scalars import Value, resolve

MAX_DEPTH = 100
MAX_ALIASED_SIZE = 4_000_000
"""How much aliases may add to a text, in characters, at `_NODE_SIZE` more for each node."""

_NODE_SIZE = 10
_TOO_DEEP = f"maps and lists nest more than {MAX_DEPTH} deep. Flatten them."
_STANDARD = "tag:yaml.org,2002:"
_TYPES_BY_TAG: dict[str, tuple[type, ...]] = {
    "!!int": (int,),
    "!!float": (int, float),
    "!!bool": (bool,),
    "!!null": (type(None),),
}
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
_MARK_BEFORE_DOCUMENT = re.compile("^\ufeff(?=---)|(?<=^---\n)\ufeff|(?<=^---\r\n)\ufeff", re.M)
_SURROGATE_PAIR = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_PAIR_OR_BACKSLASH = re.compile(rf"\\\\|{_SURROGATE_PAIR.pattern}")


@dataclass(slots=True)
class Scalar:
    line: int
    text: str
    value: Value
    plain: bool
    """Whether it has no quotes, block indicator or tag."""


@dataclass(slots=True)
class Collection:
    line: int
    is_map: bool
    children: list["Node"] = field(default_factory=list)
    """The items of a list, or a map's keys and values in alternation."""

    def pairs(self) -> "zip[tuple[Node, Node]]":
        return zip(self.children[::2], self.children[1::2], strict=True)


Node = Scalar | Collection


def compose(text: str, *, source: str) -> list[Node]:
    """Return the root of each document that is not empty."""
    if found := _UNPRINTABLE.search(text):
        raise YamlError(
            source,
            text.count("\n", 0, found.start()) + 1,
            f"YAML does not allow the character U+{ord(found[0]):04X}. "
            "Remove it, and check that the file is saved as UTF-8.",
        )
    if "\ufeff" in text:  # Files joined with `cat` have a byte-order mark each.
        text = _MARK_BEFORE_DOCUMENT.sub("", text)
    text = _join_surrogates(text)
    try:
        roots = _Composer(text, source).documents()
    except yaml.MarkedYAMLError as error:
        if error.problem_mark and "nesting depth" in str(error.problem):  # libyaml looks ahead.
            raise YamlError(source, error.problem_mark.line + 1, _TOO_DEEP) from None
        raise explain(error, text, source) from None
    return [root for root in roots if isinstance(root, Collection) or root.value is not None]


@dataclass(slots=True)
class _Anchored:
    node: Node
    size: int
    height: int


class _Composer:
    def __init__(self, text: str, source: str) -> None:
        self._next_event: Any = yaml.CSafeLoader(text).get_event
        self._source = source
        self._anchors: dict[str, _Anchored] = {}
        self._size = 0
        self._aliased_size = 0

    def documents(self) -> list[Node]:
        roots = []
        while (event := self._next_event()) is not None:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                roots.append(self._node(self._next_event(), depth=0)[0])
        return roots

    def _node(self, event: Any, depth: int) -> tuple[Node, int]:
        """Return the node that starts with this event, and how many levels it has."""
        line = event.start_mark.line + 1
        size_before = self._size
        node: Node
        if isinstance(event, yaml.ScalarEvent):
            node, height = self._scalar(event, line), 0
            self._size += _NODE_SIZE + len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line, depth)
        else:
            node, height = self._collection(event, line, depth + 1)
            self._size += _NODE_SIZE
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(node, self._size - size_before, height)
        return node, height

    def _collection(self, start: Any, line: int, depth: int) -> tuple[Node, int]:
        self._check_depth(depth, line)
        node = Collection(line, isinstance(start, yaml.MappingStartEvent))
        if start.tag not in (None, "!", _STANDARD + ("map" if node.is_map else "seq")):
            raise self._unknown_tag(line)
        tallest = 0
        while not isinstance(event := self._next_event(), yaml.CollectionEndEvent):
            child, height = self._node(event, depth)
            if node.is_map and not start.flow_style and len(node.children) % 2 == 0:
                self._check_indentation(child)
            node.children.append(child)
            tallest = max(tallest, height)
        return node, tallest + 1

    def _alias(self, name: str, line: int, depth: int) -> tuple[Node, int]:
        anchored = self._anchors.get(name)
        if anchored is None:
            raise YamlError(
                self._source,
                line,
                "this alias has no complete anchor (&name) before it in its document. "
                'Add one, or quote a value that starts with "*".',
            )
        self._check_depth(depth + anchored.height, line)
        self._size += anchored.size
        self._aliased_size += anchored.size
        if self._aliased_size > MAX_ALIASED_SIZE:
            raise YamlError(
                self._source,
                line,
                f"aliases expand to more than {MAX_ALIASED_SIZE // 10**6} MB. Use fewer of them.",
            )
        return anchored.node, anchored.height

    def _scalar(self, event: Any, line: int) -> Scalar:
        text = event.value
        plain = not event.style and event.tag in (None, _STANDARD + "merge")
        value = resolve(text) if plain else self._tagged(text, event.tag, line)
        if isinstance(value, float) and not math.isfinite(value):
            raise YamlError(
                self._source, line, "Kubernetes has no infinity or NaN. If this is text, quote it."
            )
        return Scalar(line, text, value, plain)

    def _tagged(self, text: str, tag: str | None, line: int) -> Value:
        tag = (tag or "!").replace(_STANDARD, "!!")
        if tag in ("!", "!!str", "!!timestamp"):
            return text
        if tag == "!!binary":
            try:
                return base64.b64decode("".join(text.split()), validate=True).decode()
            except ValueError:
                raise YamlError(
                    self._source, line, "this !!binary is not UTF-8 text in base64. Remove the tag."
                ) from None
        if tag not in _TYPES_BY_TAG:
            raise self._unknown_tag(line)
        if type(value := resolve(text)) not in _TYPES_BY_TAG[tag]:
            raise YamlError(self._source, line, f"this value is not a {tag}. Remove the tag.")
        return value

    def _check_indentation(self, key: Node) -> None:
        """Reject a no-break space as indentation, which YAML reads as the start of an outer key."""
        if isinstance(key, Scalar) and key.plain and (found := ODD_INDENTATION.match(key.text)):
            raise YamlError(
                self._source,
                key.line,
                f"this line is indented with a no-break space (U+{ord(found[1]):04X}), "
                "as web pages have. Type plain spaces.",
            )

    def _check_depth(self, depth: int, line: int) -> None:
        if depth > MAX_DEPTH:
            raise YamlError(self._source, line, _TOO_DEEP)

    def _unknown_tag(self, line: int) -> YamlError:
        return YamlError(
            self._source,
            line,
            "this YAML tag means nothing to Kubernetes. "
            'Remove it, or quote a value that starts with "!".',
        )


def _join_surrogates(text: str) -> str:
    """Join the two escapes that JSON gives an emoji, since YAML cannot read them apart.

    Only JSON is changed, where every backslash starts an escape. In YAML it may be plain text.
    """
    if not _SURROGATE_PAIR.search(text):
        return text
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    return _PAIR_OR_BACKSLASH.sub(_as_one_escape, text)


def _as_one_escape(escapes: re.Match[str]) -> str:
    character = json.loads(f'"{escapes[0]}"')
    return f"\\U{ord(character):08X}"
