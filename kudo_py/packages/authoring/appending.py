"""Adds an entry to a YAML file by inserting text, so that the rest stays as it was typed.

A library that loads and dumps keeps comments, but gives the whole file one indentation.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from kudo_py import kyaml
from kudo_py.errors import KudoError
from kudo_py.packages.files.block_yaml import dump_block, dump_flow

_BOM = "\ufeff"
_LIST_INDENT = re.compile(r"^( *)[\w-]+: *\r?\n\1( *)- ", re.M)


def append_entries(path: Path, text: str, key: str, more: list[Any] | dict[str, Any]) -> str:
    """Return `text` with `more` appended to the list or map under the top-level `key`."""
    newline = "\r\n" if "\r\n" in text else "\n"
    mark, body = _BOM * text.startswith(_BOM), text.removeprefix(_BOM)
    wanted = kyaml.load(body, source=str(path), allow_duplicates=True) or {}
    if key not in wanted:  # KUDO reads a key in any case, and a second one would hide it.
        key = next((each for each in wanted if each.lower() == key.lower()), key)
    old: Any = wanted.get(key) or type(more)()
    wanted[key] = old | more if isinstance(more, dict) else old + more
    start, end, new = _Editor(body).edit(key, more)
    edited = body[:start] + new.replace("\n", newline) + body[end:]
    with suppress(kyaml.YamlError):
        if kyaml.load(edited, source="", allow_duplicates=True) == wanted:
            return mark + edited
    # An alias, a merge or a last block scalar can make an insertion mean something else.
    raise KudoError(
        f"Cannot add to `{key}` in {path} without changing what is there. "
        f"Add this yourself:\n{dump_block({key: more})}".rstrip()
    )


class _Editor:
    """Computes edits, each as the start and end of a span and its new text."""

    def __init__(self, text: str) -> None:
        self._text = text
        indents = [indent for _, indent in _LIST_INDENT.findall(text)]
        self._indent_lists = indents.count("") <= len(indents) / 2

    def edit(self, key: str, more: Any) -> tuple[int, int, str]:
        root: Any = yaml.compose(self._text, Loader=yaml.CSafeLoader)
        if not isinstance(root, yaml.MappingNode):
            return self._lines_at(len(self._text), {key: more}, 0)
        found = next((pair for pair in reversed(root.value) if pair[0].value == key), None)
        if found is None:
            return self._extend(root, {key: more})
        name, node = found
        if node.value and isinstance(node, yaml.CollectionNode):
            return self._extend(node, more)
        start, end = node.start_mark.index, node.end_mark.index
        if root.flow_style:
            return start, end, dump_flow(more)
        # It is empty, as in `key:`, `key: ~` and `key: []`. A comment may follow.
        line_end = self._line_end(end)
        comment = self._text[end:line_end].rstrip("\r\n")
        depth = name.start_mark.column + 2 * (self._indent_lists or isinstance(more, dict))
        lines = dump_block(more, " " * depth, self._indent_lists)
        return len(self._text[:start].rstrip(" ")), line_end, f"{comment}\n{lines}"

    def _extend(self, node: Any, more: Any) -> tuple[int, int, str]:
        # Tokens, since the node of an alias has the place of its anchor.
        inside = range(node.start_mark.index, node.end_mark.index - bool(node.flow_style))
        every: Any = yaml.scan(self._text, Loader=yaml.CSafeLoader)
        tokens = [token for token in every if token.start_mark.index in inside]
        written = (each for each in tokens if each.end_mark.index > each.start_mark.index)
        end = max(each.end_mark.index for each in written if each.id != ",")
        if node.flow_style:
            return end, end, ", " * bool(node.value) + dump_flow(more)[1:-1]
        opener = yaml.BlockEntryToken if isinstance(node, yaml.SequenceNode) else yaml.KeyToken
        starts = [token.start_mark for token in tokens if isinstance(token, opener)]
        depth = starts[0].column
        last = [start for start in starts if start.column == depth][-1]
        spaced = len(node.value) > 1 and not self._text[: last.index + 1].splitlines()[-2].strip()
        return self._lines_at(self._after(end, depth), more, depth, spaced)

    def _after(self, end: int, depth: int) -> int:
        """Return the position after an entry's last line and the comments indented under it."""
        at = self._line_end(len(self._text[:end].rstrip()))
        deeper = re.compile(rf"(\s*?^ {{{depth + 1},}}#.*\n?)*", re.M).match(self._text, at)
        return deeper.end() if deeper else at

    def _lines_at(
        self, at: int, value: Any, depth: int, spaced: bool = False
    ) -> tuple[int, int, str]:
        unended = at > 0 and self._text[at - 1] != "\n"
        return (
            at,
            at,
            "\n" * (unended + spaced) + dump_block(value, " " * depth, self._indent_lists),
        )

    def _line_end(self, position: int) -> int:
        return self._text.find("\n", position) + 1 or len(self._text)
