"""What a Go template refers to. It follows the context through `with`, variables and `template`."""

from collections import ChainMap
from collections.abc import Collection

from gotpl.parse import nodes

from kudo_py.errors import suggest
from kudo_py.render.go.diagnosis import for_helm_field
from kudo_py.render.go.program import Program
from kudo_py.render.uses import ANY, Use

# The fields that lead to a value from the context. None for a value that was computed.
_Path = tuple[str, ...] | None
_Scope = ChainMap[str, _Path]
_ROOT, _PARAMS, _PIPES = (), ("Params",), ("Pipes",)
_LOOKUPS = ("index", "hasKey")


def uses_in(program: Program, fields: Collection[str]) -> list[Use]:
    """Return what the template refers to. `fields` are the fields of the context."""
    walk = _UseFinder(program, fields)
    walk.block(program.templates[program.name], ChainMap({".": _ROOT, "$": _ROOT}))
    return walk.uses


class _UseFinder:
    def __init__(self, program: Program, fields: Collection[str]) -> None:
        self.uses: list[Use] = []
        self._line = program.line
        self._fields = fields
        self._definitions = program.templates
        self._called: set[tuple[str, _Path]] = set()

    def block(self, body: nodes.ListNode | None, scope: _Scope) -> None:
        for node in body.nodes if body else ():
            match node:
                case nodes.ActionNode():
                    value = self._pipeline(node.pipeline, scope)
                    if not node.pipeline.declarations:
                        self._consume(value, node.start)
                case nodes.IfNode() | nodes.WithNode() | nodes.RangeNode():
                    self._branch(node, scope.new_child())
                case nodes.TemplateCallNode() | nodes.BlockNode():
                    dot = self._pipeline(node.pipeline, scope) if node.pipeline else None
                    self._call(node, dot)

    def _branch(self, node: nodes.IfNode | nodes.WithNode | nodes.RangeNode, scope: _Scope) -> None:
        value = self._pipeline(node.pipeline, scope)
        inside = scope.new_child()
        if isinstance(node, nodes.WithNode):
            inside["."] = value
        elif isinstance(node, nodes.RangeNode):
            self._consume(value, node.start)
            inside.update(dict.fromkeys([".", *(each.name for each in node.pipeline.declarations)]))
        self.block(node.body, inside)
        self.block(node.else_body, scope)

    def _call(self, node: nodes.TemplateCallNode | nodes.BlockNode, dot: _Path) -> None:
        own = node.body if isinstance(node, nodes.BlockNode) else None
        if (body := self._definitions.get(node.name, own)) is None:
            problem = f'this file defines no template "{node.name}", and files share nothing.'
            self.uses.append(Use("fault", problem, self._line(node.start)))
        elif (node.name, dot) not in self._called:
            self._called.add((node.name, dot))
            self.block(body, ChainMap({".": dot, "$": dot}))

    def _pipeline(self, pipeline: nodes.PipeNode, scope: _Scope) -> _Path:
        value: _Path = None
        for command in pipeline.commands:
            self._consume(value, command.start)
            value = self._command(command, scope)
        for variable in pipeline.declarations:
            if not pipeline.is_assignment:
                scope[variable.name] = value
                continue
            # From here on it has one of two values, so either may be used in any way.
            for each in (value, scope.get(variable.name)):
                self._consume(each, variable.start)
            next((each for each in scope.maps if variable.name in each), {})[variable.name] = None
        return value

    def _command(self, command: nodes.CommandNode, scope: _Scope) -> _Path:
        values = [self._term(each, scope) for each in command.arguments]
        match command.arguments:
            case [nodes.IdentifierNode(name="fail"), *_]:
                self.uses.append(Use("fail", ANY, self._line(command.start)))
            case [nodes.IdentifierNode(name=function), _, nodes.StringNode(value=name), *_] if (
                function in _LOOKUPS and values[1] == _PARAMS
            ):
                self.uses.append(Use("optional", name, self._line(command.start)))
                values[1] = None
            case [_]:
                return values[0]
        for value in values:
            self._consume(value, command.start)
        return None

    def _term(self, term: nodes.TermNode, scope: _Scope) -> _Path:
        match term:
            case nodes.DotNode():
                return scope["."]
            case nodes.FieldNode():
                owner = scope["."]
            case nodes.VariableNode():
                owner = scope.get(term.name)
            case nodes.ParenthesizedNode():
                owner = self._pipeline(term.pipeline, scope)
            case _:
                return None
        if owner is None:
            return None
        path = (*owner, *term.fields)
        if path in (_ROOT, _PARAMS, _PIPES):
            return path
        self._record_use(path, self._line(term.start))
        return None

    def _record_use(self, path: tuple[str, ...], line: int) -> None:
        match path:
            case ("Params", name, *_):
                self.uses.append(Use("parameter", name, line))
            case ("Pipes", name, *_):
                self.uses.append(Use("pipe", name, line))
            case (name, *_) if name not in self._fields:
                hint = for_helm_field(name) or suggest(
                    f".{name}", (f".{each}" for each in self._fields)
                )
                self.uses.append(Use("fault", f'there is no field ".{name}". {hint}', line))

    def _consume(self, value: _Path, position: int) -> None:
        """Record a use of every parameter, if all are passed to where they cannot be followed."""
        if value in (_ROOT, _PARAMS):
            self.uses.append(Use("parameter", ANY, self._line(position)))
