"""Runs a parsed template as Go 1.15 does, with `missingkey=error`.

gotpl's own machine follows a later Go, drops a nil that is piped, and keeps a loop's variables
from one iteration to the next.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from gotpl.parse import nodes
from gotpl.runtime.values import number_value

from kudo_py.render.errors import UsageError
from kudo_py.render.go import diagnosis
from kudo_py.render.go.calls import Constant, call
from kudo_py.render.go.data import METHODS, printed, type_name
from kudo_py.render.go.functions import FUNCTIONS

Write = Callable[[str, int, bool], None]
"""Takes text, the offset in the source that wrote it, and whether an action computed it."""


class Executor:
    """Runs one template. After a UsageError, `offset` is where in the source it arose."""

    def __init__(self, templates: Mapping[str, nodes.ListNode], write: Write) -> None:
        self.offset = 0
        self._templates = templates
        self._write = write
        self._variables: list[tuple[str, Any]] = []

    def run(self, name: str, dot: Any) -> None:
        if name not in self._templates:
            raise UsageError(f'this file does not define "{name}", and files share nothing.')
        outside, self._variables = self._variables, [("$", dot)]
        self._walk(self._templates[name], dot)
        self._variables = outside

    def _walk(self, body: nodes.ListNode | None, dot: Any) -> None:
        for node in body.nodes if body else ():
            match node:
                case nodes.TextNode():
                    self._write(node.text, node.start, False)
                case nodes.ActionNode():
                    value = self._pipeline(node.pipeline, dot)
                    if not node.pipeline.declarations:
                        text = "<no value>" if value is None else printed(value)
                        self._write(text, node.start, True)
                case nodes.IfNode() | nodes.WithNode() | nodes.RangeNode():
                    outside = len(self._variables)
                    self._branch(node, dot)
                    del self._variables[outside:]
                case nodes.TemplateCallNode() | nodes.BlockNode():
                    value = node.pipeline and self._pipeline(node.pipeline, dot)
                    self.offset = node.start
                    self.run(node.name, value)

    def _branch(self, node: nodes.IfNode | nodes.WithNode | nodes.RangeNode, dot: Any) -> None:
        value = self._pipeline(node.pipeline, dot)
        if isinstance(node, nodes.RangeNode):
            self._loop(node, value)
        elif value:
            self._walk(node.body, dot if isinstance(node, nodes.IfNode) else value)
        if not value:
            self._walk(node.else_body, dot)

    def _loop(self, node: nodes.RangeNode, collection: Any) -> None:
        outside = len(self._variables)
        for key, item in _entries(collection):
            for variable, value in zip(node.pipeline.declarations[::-1], (item, key), strict=False):
                self._variables[self._slot(variable.name)] = variable.name, value
            self._walk(node.body, item)
            del self._variables[outside:]

    def _pipeline(self, pipeline: nodes.PipeNode, dot: Any) -> Any:
        piped: list[Any] = []
        for command in pipeline.commands:
            first, *others = command.arguments
            arguments = [self._argument(each, dot) for each in others]
            piped = [self._term(first, dot, arguments + piped)]
        (value,) = piped
        for variable in pipeline.declarations:
            if pipeline.is_assignment:
                self._variables[self._slot(variable.name)] = variable.name, value
            else:
                self._variables.append((variable.name, value))
        return value

    def _slot(self, name: str) -> int:
        for index in reversed(range(len(self._variables))):
            if self._variables[index][0] == name:
                return index
        raise UsageError(diagnosis.unknown_variable(name, dict(self._variables)))

    def _argument(self, term: nodes.TermNode, dot: Any) -> Any:
        if isinstance(term, nodes.NilNode):
            return None
        value = self._term(term, dot, [])
        return Constant(value) if isinstance(term, nodes.NumberNode) else value

    def _term(self, term: nodes.TermNode, dot: Any, arguments: list[Any]) -> Any:
        self.offset = term.start
        match term:
            case nodes.FieldNode():
                return _follow_fields(dot, "", term.fields, arguments)
            case nodes.VariableNode():
                _, value = self._variables[self._slot(term.name)]
                return _follow_fields(value, term.name, term.fields, arguments)
            case nodes.ParenthesizedNode():
                return _follow_fields(
                    self._pipeline(term.pipeline, dot), "(...)", term.fields, arguments
                )
            case nodes.IdentifierNode():
                return _call_named(term.name, FUNCTIONS[term.name], arguments)
        return _follow_fields(_literal(term, dot), "this", (), arguments)


def _literal(term: nodes.TermNode, dot: Any) -> Any:
    match term:
        case nodes.StringNode() | nodes.BoolNode():
            return term.value
        case nodes.DotNode():
            return dot
        case nodes.CharacterNode():
            return ord(term.value)
        case nodes.NumberNode():
            if "x" in (text := term.text.lower()) and "p" not in text:
                return int(text, 16)  # gotpl takes the digit "e" for an exponent.
            return number_value(term.text, is_complex=False)
    raise UsageError("nil can only be an argument.")


def _follow_fields(value: Any, path: str, fields: Sequence[str], arguments: list[Any]) -> Any:
    """Follow the fields. The arguments are for the last, which must then be a method."""
    for left, field in zip(range(len(fields), 0, -1), fields, strict=True):
        if isinstance(value, dict):
            if field not in value:
                raise UsageError(diagnosis.unknown_key(path, field, value))
            value = value[field]
        elif method := METHODS.get(type(value), {}).get(field):
            if left == 1:
                return _call_named(field, method, arguments, value)
            value = _call_named(field, method, [], value)
        else:
            hint = "" if path else f' Inside "range" and "with", write $.{field} for the context.'
            raise UsageError(
                f'{path or "the dot"} is {type_name(value)}, which has no "{field}".{hint}'
            )
        path += f".{field}"
    if arguments:
        raise UsageError(f"{path} is not a function, so it takes no arguments.")
    return value


def _call_named(
    name: str, function: Callable[..., Any], arguments: list[Any], *receiver: Any
) -> Any:
    try:
        return call(function, arguments, receiver)
    except UsageError as error:
        raise UsageError(f"{name}: {error}") from None


def _entries(collection: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(collection, dict):
        return [(key, collection[key]) for key in sorted(collection)]
    if isinstance(collection, list | None):
        return enumerate(collection or ())
    raise UsageError(
        f"range needs a list or a map, not {type_name(collection)}. "
        'To count, write "range until (int ...)". A parameter is a list only with "type: array".'
    )
