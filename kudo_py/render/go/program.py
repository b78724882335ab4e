"""One Go template, parsed once and run many times.

This uses gotpl's inner layers, because its `Template` does not say which line wrote a piece of
output. That is why gotpl is pinned to one release.
"""

import re
from bisect import bisect_left
from collections.abc import Mapping
from typing import Any, TextIO, cast

from gotpl import ExecutionBudget, SandboxPolicy, TemplateExecutionError, TemplateSyntaxError
from gotpl.compile.compiler import compile_template
from gotpl.compile.instructions import OpCode
from gotpl.parse.parser import parse_template
from gotpl.runtime.callables import PreparedFunctionRegistry
from gotpl.runtime.sync_vm import _ExecutionLocation, render_program_to

from kudo_py.render import limits
from kudo_py.render.cache import SizedCache
from kudo_py.render.errors import RenderError
from kudo_py.render.go.diagnosis import execution_problem, syntax_problem
from kudo_py.render.go.functions import FIELDS, FUNCTIONS, METHODS
from kudo_py.render.go.output import Output

_FUNCTIONS = PreparedFunctionRegistry(FUNCTIONS)
# Without a policy, `.Name.format` would be Python's method, and lead to all of Python.
_POLICY = SandboxPolicy(allow_attributes=FIELDS, allow_properties=FIELDS, allow_methods=METHODS)
_BUDGET = ExecutionBudget(max_template_depth=1000)
_PROGRAM_OVERHEAD = 1000

# By content, so that a package is parsed once however many namespaces it is installed in.
_programs: SizedCache["Program"] = SizedCache(4 * limits.MIB)


def compiled(name: str, source: str) -> "Program":
    key = f"{name}\0{source}"
    if (program := _programs.get(key)) is None:
        program = Program(name, source)
        _programs.add(key, program, _PROGRAM_OVERHEAD + len(key))
    return program


class Program:
    def __init__(self, name: str, source: str) -> None:
        try:
            tree = parse_template(source, name=name, functions=_FUNCTIONS)
        except TemplateSyntaxError as error:
            raise RenderError(name, error.line, syntax_problem(error, source)) from None
        self._name = name
        self._code = compile_template(tree, source=source)
        # gotpl counts positions in bytes.
        self._newlines = [found.start() for found in re.finditer(b"\n", source.encode())]
        self._literals = {
            instruction.source_start
            for code in (self._code, *self._code.definitions)
            for instruction in code.instructions
            if instruction.opcode is OpCode.WRITE_TEXT
        }

    def run(self, variables: Mapping[str, Any]) -> Output:
        writer = _Writer(Output(self._name), self._newlines, self._literals)
        try:
            render_program_to(
                self._code,
                cast(TextIO, writer),
                variables,
                functions=_FUNCTIONS,
                missing_key="error",
                budget=_BUDGET,
                sandbox=_POLICY,
                _location=writer.location,
            )
        except TemplateExecutionError as error:
            if isinstance(error.__cause__, MemoryError | RecursionError):
                raise error.__cause__ from None
            problem = execution_problem(error, self._code.source, variables)
            raise RenderError(self._name, error.line, problem) from None
        return writer.output


class _Writer:
    def __init__(self, output: Output, newlines: list[int], literals: set[int]) -> None:
        self.output = output
        self.location = _ExecutionLocation()
        self._newlines = newlines
        self._literals = literals

    def write(self, text: str) -> int:
        position = self.location.position
        line = bisect_left(self._newlines, position) + 1
        self.output.add(text, line, computed=position not in self._literals)
        return len(text)
