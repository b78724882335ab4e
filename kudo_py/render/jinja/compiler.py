"""The code generator, where our templates compile differently from plain Jinja."""

from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame, MacroRef

from kudo_py.render.jinja.advice import unknown_filter, unknown_test


class Compiler(CodeGenerator):
    _callee: nodes.Node | None = None
    _writing: nodes.Node | None = None

    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        # Jinja finds these only when their branch runs, which may be in the middle of an upgrade.
        for used in node.find_all(nodes.Filter):
            if used.name not in self.environment.filters:
                self.fail(unknown_filter(used.name, self.environment.filters), used.lineno)
        for test in node.find_all(nodes.Test):
            if test.name not in self.environment.tests:
                self.fail(unknown_test(test.name, self.environment.tests), test.lineno)
        for modifier in node.find_all(nodes.EvalContextModifier):
            self.fail("autoescape is for HTML, and values need none. Remove it.", modifier.lineno)
        # Macros then see `name` and `params`, and Jinja keeps no module between renders.
        for loading in node.find_all((nodes.Import, nodes.FromImport, nodes.Include)):
            loading.with_context = True  # type: ignore[attr-defined]
        super().visit_Template(node, frame)

    def visit_Output(self, node: nodes.Output, frame: Frame) -> None:
        if frame.require_output_check:  # A template that extends another writes only its blocks.
            self.writeline("if parent_template is None:")
            self.indent()
            self.writeline("pass")
        for child in node.nodes:
            self.start_write(frame, child)
            if isinstance(child, nodes.TemplateData):
                self.write(repr(child.data))
            else:
                self.visit(child, frame)
            self.end_write(frame)
        if frame.require_output_check:
            self.outdent()

    def start_write(self, frame: Frame, node: nodes.Node | None = None) -> None:
        """Wrap all that is written in a piece, except the pieces that an include passes on."""
        super().start_write(frame, node)
        self._writing = node
        if node is not None:
            maker = "source" if isinstance(node, nodes.TemplateData) else "written"
            self.write(f"environment.{maker}(")

    def end_write(self, frame: Frame) -> None:
        if self._writing is not None:
            self.write(f", {self.name!r}, {self._writing.lineno})")
        super().end_write(frame)

    def macro_body(
        self, node: nodes.Macro | nodes.CallBlock, frame: Frame
    ) -> tuple[Frame, MacroRef]:
        compiled = super().macro_body(node, frame)
        if isinstance(node, nodes.Macro) and self.environment.is_imported(self.name):  # type: ignore[attr-defined]
            self.writeline("macro = environment.returning_values(macro)")
        return compiled

    def visit_Assign(self, node: nodes.Assign, frame: Frame) -> None:
        self._require_namespaces(node.target, frame)
        super().visit_Assign(node, frame)

    def visit_AssignBlock(self, node: nodes.AssignBlock, frame: Frame) -> None:
        self._require_namespaces(node.target, frame)
        super().visit_AssignBlock(node, frame)

    def _require_namespaces(self, target: nodes.Expr, frame: Frame) -> None:
        """Check that attributes are set only on a `namespace()`.

        Jinja's own check gives no line, and lets a `set params.x` block change the map.
        """
        for each in (target, *target.find_all(nodes.NSRef)):
            if isinstance(each, nodes.NSRef):
                owner = frame.symbols.ref(each.name)
                self.writeline(f"environment.require_namespace({owner})", each)

    def visit_Concat(self, node: nodes.Concat, frame: Frame) -> None:
        self.write("environment.joined(")
        for operand in node.nodes:
            self.visit(operand, frame)
            self.write(", ")
        self.write(")")

    def visit_Call(self, node: nodes.Call, frame: Frame, forward_caller: bool = False) -> None:
        # `namespace` is the Instance's, which leaves `namespace()` free to be Jinja's.
        if isinstance(node.node, nodes.Name) and node.node.name == "namespace":
            node.node = nodes.EnvironmentAttribute("namespace")
        self._callee = node.node
        super().visit_Call(node, frame, forward_caller=forward_caller)

    def visit_Getattr(self, node: nodes.Getattr, frame: Frame) -> None:
        """Compile `params.items` as the parameter, and only `params.items()` as the method."""
        self.write("environment.method(" if node is self._callee else "environment.getattr(")
        self.visit(node.node, frame)
        self.write(f", {node.attr!r}, {spelling(node.node)!r})")

    def visit_Getitem(self, node: nodes.Getitem, frame: Frame) -> None:
        if isinstance(node.arg, nodes.Slice):
            super().visit_Getitem(node, frame)
            return
        self.write("environment.getitem(")
        self.visit(node.node, frame)
        self.write(", ")
        self.visit(node.arg, frame)
        self.write(f", {spelling(node.node)!r})")


def spelling(node: nodes.Node) -> str:
    """Return a path such as `params.ports[0]` for errors, or nothing for any other expression."""
    match node:
        case nodes.Name():
            return node.name
        case nodes.Getattr() if owner := spelling(node.node):
            return f"{owner}.{node.attr}"
        case nodes.Getitem(arg=nodes.Const(value=key)) if owner := spelling(node.node):
            return f"{owner}[{key!r}]"
        case _:
            return ""
