"""Runs a package's `.star` files."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from kudo_py.render.draft import Document
from kudo_py.render.errors import RenderError
from kudo_py.render.model import Context
from kudo_py.render.starlark.results import documents_in
from kudo_py.render.starlark.uses import uses_in
from kudo_py.render.uses import Use

if TYPE_CHECKING:
    from kudo_py.render.starlark.interpreter import Interpreter


class StarlarkTemplates:
    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = files

    @cached_property
    def _interpreter(self) -> "Interpreter":
        from kudo_py.render.starlark.interpreter import Interpreter  # Most workers never need it.

        return Interpreter(self._files)

    def check(self, name: str) -> None:
        """Load the file. It needs no `main`, since it may exist only to be loaded by others."""
        try:
            self._interpreter.module(name)
        except RenderError as error:
            if error.template == name:  # A loaded file has a check of its own.
                raise

    def render(self, name: str, context: Context) -> Iterator[Document]:
        result = self._interpreter.run(name, context.variables)
        return documents_in(result, name, self._interpreter.source(name).result_line)

    def uses(self, name: str, context: Context) -> list[Use]:
        self.check(name)
        return uses_in(self._interpreter.source(name), context.variables)
