"""The syntax of a Starlark file. The interpreter shows no tree, but Python's parser can read it."""

import ast
import re
import warnings
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate

from kudo_py.render.errors import RenderError

SUFFIX = ".star"
READER = "_kudo_read"

_STRING_OR_COMMENT = r"""(?:"[^"\n]*"|'[^'\n]*'|#.*\n)"""
_LOAD = re.compile(rf"^load *\((?:{_STRING_OR_COMMENT}|[\w\s=,])*+\)", re.MULTILINE)
# In these two, the group is what must stay.
_ALIAS = re.compile(rf"({_STRING_OR_COMMENT})|\b\w+ *=")
_NOT_PYTHON = re.compile(r"(\\\\)|\\N|[\r\0]")
_GAP = re.compile(rb"(?:[\s)\\]|#.*)*")
"""What may stand between a value and the dot or bracket after it."""


class StarlarkFile:
    """The syntax tree of a file that Starlark's own parser has accepted."""

    def __init__(self, name: str, text: str) -> None:
        self._text = text
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(_as_python(text))
        except SyntaxError as error:
            raise RenderError(name, error.lineno, f"not valid Starlark ({error.msg}).") from None

    @property
    def loads(self) -> Iterator[tuple[str, int]]:
        """Each file that it loads, with the line."""
        for statement in self.tree.body:
            match statement:
                case ast.Expr(ast.Call(ast.Name("load"), [ast.Constant(str(file)), *_])):
                    yield file, statement.lineno

    @cached_property
    def main(self) -> ast.FunctionDef | None:
        functions = (each for each in self.tree.body if isinstance(each, ast.FunctionDef))
        return {each.name: each for each in functions}.get("main")

    @cached_property
    def result_line(self) -> int | None:
        """The line of the only `return` in `main`, or else of its `def`."""
        if not self.main:
            return None
        returns = [each for each in ast.walk(self.main) if isinstance(each, ast.Return)]
        return (returns[0] if len(returns) == 1 else self.main).lineno

    @cached_property
    def accesses(self) -> list[ast.Attribute | ast.Subscript]:
        """Each `a.b` and `a["b"]` that is read. A method call is not one, as in Jinja."""
        nodes = list(ast.walk(self.tree))
        methods = {each.func for each in nodes if isinstance(each, ast.Call)}
        return [
            each
            for each in nodes
            if isinstance(each, ast.Attribute | ast.Subscript) and isinstance(each.ctx, ast.Load)
            if key_of(each) is not None
            and not (isinstance(each, ast.Attribute) and each in methods)
        ]

    def with_checked_reads(self) -> str:
        """Return the text with each access as a call of the prelude's `read`, on the same lines.

        Starlark has no type that takes both `params.size` and `params["max-size"]`, and does not
        say which keys there are when one is misspelt.
        """
        data = self._text.encode()  # Columns count bytes.
        line_starts = [0, 0, *accumulate(len(line) + 1 for line in data.split(b"\n"))]

        def end_of(node: ast.expr) -> int:
            return line_starts[node.end_lineno or 0] + (node.end_col_offset or 0)

        edits: list[tuple[int, int, str]] = []
        for access in self.accesses:
            start, end = line_starts[access.lineno] + access.col_offset, end_of(access)
            gap = _GAP.match(data, end_of(access.value))
            assert gap, "it also matches nothing"
            dotted = isinstance(access, ast.Attribute)
            edits += [
                (start, start, f"({READER}("),
                (gap.end(), gap.end() + 1, f', "{_spelling(access.value)}", {dotted}, '),
                (end - len(access.attr), end, f'"{access.attr}"))')
                if isinstance(access, ast.Attribute)
                else (end - 1, end, "))"),
            ]
        parts: list[str] = []
        done = 0
        for start, end, text in sorted(edits):
            parts += data[done:start].decode(), text
            done = end
        return "".join(parts) + data[done:].decode()


def key_of(node: ast.AST) -> str | None:
    """Return the `b` of `a.b` or `a["b"]`."""
    match node:
        case ast.Attribute(attr=key) | ast.Subscript(slice=ast.Constant(str(key))):
            return key
    return None


def _spelling(node: ast.expr) -> str:
    """Return a path such as `ctx.params` for errors, or nothing for any other expression."""
    if isinstance(node, ast.Attribute | ast.Subscript):
        owner, key = _spelling(node.value), key_of(node)
        return f"{owner}.{key}" if owner and key and key.isidentifier() else ""
    return node.id if isinstance(node, ast.Name) else ""


def _as_python(text: str) -> str:
    """Blank what only Starlark allows, such as `load("f", a="b", "c")`. Nothing moves."""

    def blank(found: re.Match[str]) -> str:
        return found[1] or " " * len(found[0].encode())

    return _NOT_PYTHON.sub(blank, _LOAD.sub(lambda load: _ALIAS.sub(blank, load[0]), text))
