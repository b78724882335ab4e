"""What a Starlark file refers to.

The context may be passed on under any name. It is taken to be the argument of `main` and any
argument called `ctx`; `other.params` may be it too, and so counts as a use of every parameter.
"""

import ast
from collections.abc import Iterator, Mapping
from typing import Any

from kudo_py.render.jinja.filters import FILTERS
from kudo_py.render.starlark.diagnosis import missing_key
from kudo_py.render.starlark.source import StarlarkFile, key_of
from kudo_py.render.uses import ANY, MAPS, Use

_Variables = Mapping[str, Any]


def uses_in(source: StarlarkFile, variables: _Variables) -> list[Use]:
    """Return what the file refers to. Only the keys of `variables` matter."""
    return [
        *(Use("template", file, line) for file, line in source.loads),
        *_UseFinder(source, variables).uses(source.tree, frozenset()),
    ]


class _UseFinder:
    def __init__(self, source: StarlarkFile, variables: _Variables) -> None:
        self._main = source.main
        self._variables = variables

    def uses(self, node: ast.AST, contexts: frozenset[str]) -> Iterator[Use]:
        """Yield the uses below a node. `contexts` are the names that the context has there."""
        rest = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            contexts = self._contexts_in(node, contexts)
        elif access := _access(node):
            owner, key, line = access
            outer = _access(owner)
            if outer and _is_one_of(outer[0], contexts) and outer[1] in (*MAPS, "operator"):
                yield from self._member(outer[1], key, line)
                rest = _arguments(node)
            elif _is_one_of(owner, contexts) and key not in MAPS:
                if key not in self._variables and self._is_in_main(line):
                    yield Use("fault", missing_key("ctx", list(self._variables), key), line)
                rest = _arguments(node)
            elif key in MAPS:
                yield from _everything_in([key], line)
                rest = [owner, *_arguments(node)]
        elif isinstance(node, ast.Call):
            if _is_one_of(node.func, frozenset({"fail"})):
                yield Use("fail", ANY, node.lineno)
            if isinstance(node.func, ast.Attribute):  # A method is no member.
                rest[0] = node.func.value
        if isinstance(node, ast.expr) and any(
            _is_one_of(each, contexts) for each in _values_read_whole(node)
        ):
            yield from _everything_in(list(MAPS), node.lineno)
        for child in rest:
            yield from self.uses(child, contexts)

    def _contexts_in(
        self, function: ast.FunctionDef | ast.Lambda, outer: frozenset[str]
    ) -> frozenset[str]:
        arguments = [each.arg for each in (*function.args.args, *function.args.kwonlyargs)]
        given = arguments[:1] if function is self._main else {"ctx"}.intersection(arguments)
        names = (each for each in ast.walk(function) if isinstance(each, ast.Name))
        assigned = {each.id for each in names if isinstance(each.ctx, ast.Store)}
        return outer.difference(arguments).union(given) - assigned

    def _is_in_main(self, line: int) -> bool:
        """Return whether a line is in `main`. Elsewhere, `ctx` may be a copy with more keys."""
        return self._main is not None and self._main.lineno <= line <= (self._main.end_lineno or 0)

    def _member(self, owner: str, key: str, line: int) -> Iterator[Use]:
        if owner in MAPS:
            yield Use(MAPS[owner], key, line)
        elif key not in self._variables[owner]:
            yield Use("fault", missing_key(f"ctx.{owner}", list(self._variables[owner]), key), line)


def _access(node: ast.AST) -> tuple[ast.expr, str, int] | None:
    """Return the owner, the key and the line of `a.b`, `a["b"]` or `a.get("b")`."""
    match node:
        case ast.Call(ast.Attribute(owner, "get"), [ast.Constant(str(key)), *_]):
            return owner, key, node.lineno
        case ast.Attribute(owner) | ast.Subscript(owner) if not isinstance(node.ctx, ast.Store):
            return None if (name := key_of(node)) is None else (owner, name, node.lineno)
    return None


def _arguments(node: ast.AST) -> list[ast.AST]:
    return [*node.args] if isinstance(node, ast.Call) else []


def _values_read_whole(node: ast.expr) -> list[ast.expr]:
    """Return the values whose entries it reads without naming them."""
    match node:
        case ast.Call(ast.Name(function), arguments) if function in (*FILTERS, "str", "repr"):
            return arguments
        case ast.Call(ast.Attribute(owner)) | ast.Subscript(owner) if not _access(node):
            return [owner]
        case ast.Call(keywords=keywords):
            return [each.value for each in keywords if each.arg is None]
    return []


def _is_one_of(node: ast.AST, names: frozenset[str]) -> bool:
    return isinstance(node, ast.Name) and node.id in names


def _everything_in(maps: list[str], line: int) -> Iterator[Use]:
    return (Use(MAPS[each], ANY, line) for each in maps if each != "pipes")
