"""One Go template, parsed once and run many times."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from typing import Any

from gotpl import TemplateSyntaxError

from kudo_py.render import limits
from kudo_py.render.cache import SizedCache
from kudo_py.render.errors import RenderError, UsageError
from kudo_py.render.go import syntax
from kudo_py.render.go.data import NilMap, NilSlice, TextMap, encoded
from kudo_py.render.go.execution import Executor
from kudo_py.render.go.output import TextOutput
from kudo_py.render.model import Context

CACHE_BYTES = 4 * limits.MIB
_PROGRAM_OVERHEAD = 1000
_TOO_DEEP = 'this nests too deeply. Look for a "template" or a map that leads back to itself.'

# By content, so that a package is parsed once however many namespaces it is installed in.
_programs: SizedCache["Program"] = SizedCache(CACHE_BYTES)


def compile_template(name: str, source: str) -> "Program":
    """Return the parsed template, from the cache if possible."""
    key = f"{name}\0{source}"
    if (program := _programs.get(key)) is None:
        program = Program(name, source)
        _programs.add(key, program, _PROGRAM_OVERHEAD + len(key))
    return program


class Program:
    def __init__(self, name: str, source: str) -> None:
        try:
            tree = syntax.parse(name, source)
        except TemplateSyntaxError as error:
            problem = str(error).partition(": ")[2]
            stop = "" if problem.endswith((".", "?")) else "."
            raise RenderError(name, error.line, problem + stop) from None
        self.name = name
        self.templates = {name: tree.root} | {each.name: each.body for each in tree.definitions}
        # gotpl counts offsets in bytes.
        self._newlines = [found.start() for found in re.finditer(b"\n", source.encode())]

    def run(self, context: Context) -> TextOutput:
        output = TextOutput(self.name)

        def write(text: str, offset: int, computed: bool) -> None:
            output.add(
                _require_utf8(text) if computed else text, self.line(offset), computed=computed
            )

        executor = Executor(self.templates, write)
        try:
            executor.run(self.name, variables(context))
        except (UsageError, RecursionError) as error:
            problem = str(error) if isinstance(error, UsageError) else _TOO_DEEP
            raise RenderError(self.name, self.line(executor.offset), problem) from None
        return output

    def line(self, offset: int) -> int:
        return bisect_left(self._newlines, offset) + 1


def _require_utf8(text: str) -> str:
    try:
        return text if text.isascii() else encoded(text).decode()
    except UnicodeError:
        raise UsageError("this is not UTF-8 text. Keep binary data in base64.") from None


def variables(context: Context) -> dict[str, Any]:
    """Return the data that a Go template gets as its dot."""
    params = _as_go_reads(context.params)
    for name, value in params.items():
        if value is None:
            params[name] = NilMap() if name in context.maps else NilSlice()
    return {
        "Name": context.name,
        "Namespace": context.namespace,
        "OperatorName": context.base_name or context.operator_name,
        "OperatorVersion": context.operator_version,
        "AppVersion": context.app_version,
        "PlanName": context.plan,
        "PhaseName": context.phase,
        "StepName": context.step,
        "Params": params,
        "Pipes": TextMap(context.pipes),
    }


def _as_go_reads(value: Any) -> Any:
    """Return a copy with every number as a float, as Go reads JSON. `set` may change the copy."""
    if isinstance(value, Mapping):
        return {key: _as_go_reads(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_go_reads(item) for item in value]
    return float(value) if type(value) is int else value
