"""Runs a package's `.star` files."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from kudo_py import kyaml
from kudo_py.render.errors import RenderError, UsageError
from kudo_py.render.jinja.output import plain
from kudo_py.render.manifests import Document
from kudo_py.render.model import Context
from kudo_py.render.starlark.uses import uses_in
from kudo_py.render.uses import Use

if TYPE_CHECKING:
    from kudo_py.render.starlark.interpreter import Interpreter

_TYPE_NAMES = {str: "text", bool: "a boolean", int: "a number", float: "a number", list: "a list"}
_NO_YAML = kyaml.Scalar(0, "", None, plain=True)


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
        return _documents_in(result, name, self._interpreter.source(name).result_line)

    def uses(self, name: str, context: Context) -> list[Use]:
        self.check(name)
        return uses_in(self._interpreter.source(name), context.variables)


def _documents_in(result: Any, template: str, line: int | None) -> Iterator[Document]:
    """Yield what `main` returned as documents.

    None is rejected, since a forgotten `return` would have the template's objects pruned.
    """

    def error(where: str, _output_line: int, problem: str) -> RenderError:
        return RenderError(template, line, where + problem)

    if not isinstance(result, dict | list):
        problem = (
            f"main returns {_type_name(result)}. Return an object as a dict, or a list of them"
        )
        raise RenderError(template, line, f"{problem}: [] for none.")
    for index, each in enumerate([result] if isinstance(result, dict) else result):
        where = "" if each is result else f"in item [{index}] of what main returns, "
        if not isinstance(each, dict):
            fix = (
                "Join lists with +." if isinstance(each, list) else "Give a dict, or leave it out."
            )
            raise error(where, 0, f"there is {_type_name(each)} in place of an object. {fix}")
        try:
            data = plain(each)
        except UsageError as fault:
            raise error(where, 0, str(fault)) from None
        yield Document(data, _NO_YAML, partial(error, where))


def _type_name(value: Any) -> str:
    return _TYPE_NAMES.get(type(value), "None")
