"""A package's `imports`: files whose macros and variables are in scope everywhere."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial, wraps
from typing import Any

from jinja2 import Environment
from jinja2.environment import TemplateModule

from kudo_py.render.errors import UsageError
from kudo_py.render.jinja.output import MacroOutput
from kudo_py.render.placeholders import ComputedValue, Piece, TemplateText

# Only the spellings that turn back into the same text.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_BOOLEANS = {"true": True, "false": False}


class Import:
    """Stands for an imported file, which runs only once a template reads from it."""

    def __init__(self, load: Callable[[], TemplateModule]) -> None:
        self._load = load  # Private, so that the sandbox keeps it from templates.


def loaded(value: Any) -> Any:
    """Return the module of an import, and any other value as it is."""
    return value._load() if isinstance(value, Import) else value


def with_imports(
    environment: Environment, imports: Mapping[str, str], variables: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the variables of one rendering with the imports, each of which sees them all."""
    modules: dict[str, TemplateModule] = {}
    loading: list[str] = []

    def load(name: str) -> TemplateModule:
        if name in loading:
            cycle = " -> ".join([*loading[loading.index(name) :], name])
            raise UsageError(
                f"the imports need each other before they are loaded ({cycle}). "
                "Outside a macro, use only imports that do not lead back to this file."
            )
        if name not in modules:
            loading.append(name)
            modules[name] = environment.get_template(imports[name]).make_module(scope)
            loading.pop()
        return modules[name]

    names = imports.keys() - environment.globals.keys()
    scope = {**{name: Import(partial(load, name)) for name in names}, **variables}
    return scope


def returning_values(macro: Callable[..., MacroOutput]) -> Callable[..., Any]:
    """Wrap the body of an imported macro, so that expressions can compute with its result."""
    return wraps(macro)(lambda *args: _result(macro(*args)))


def _result(output: MacroOutput) -> Any:
    """Return a lone value as it is, and one line without the space around it."""
    pieces = _stripped(_stripped(output.pieces, str.lstrip)[::-1], str.rstrip)[::-1]
    if len(pieces) == 1 and type(pieces[0]) is ComputedValue:
        return pieces[0].data
    texts = [each.text for each in pieces if isinstance(each, TemplateText)]
    if any("\n" in text for text in texts):
        return output
    line = MacroOutput(pieces)
    if len(texts) < len(pieces):
        return line
    return int(line) if _INTEGER.fullmatch(line) else _BOOLEANS.get(line, line)


def _stripped(pieces: Sequence[Piece], strip: Callable[[str], str]) -> list[Piece]:
    """Strip the author's own text from the start. A value keeps its spaces."""
    for index, piece in enumerate(pieces):
        if not isinstance(piece, TemplateText):
            return list(pieces[index:])
        if text := strip(piece.text):
            return [replace(piece, text=text), *pieces[index + 1 :]]
    return []
