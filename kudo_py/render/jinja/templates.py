"""Runs a package's Jinja templates."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from kudo_py.render.jinja.diagnosis import diagnose
from kudo_py.render.jinja.environment import Environment
from kudo_py.render.jinja.imports import with_imports
from kudo_py.render.jinja.output import gather
from kudo_py.render.jinja.snippets import reject_reserved_name
from kudo_py.render.jinja.uses import uses_in
from kudo_py.render.manifests import Document
from kudo_py.render.model import Context
from kudo_py.render.placeholders import ComputedValue, Piece, TemplateOutput, piece_text
from kudo_py.render.uses import Use

T = TypeVar("T")


class JinjaTemplates:
    def __init__(self, files: Mapping[str, str], imports: Mapping[str, str] | None = None) -> None:
        self._environment = Environment(files, imports)

    def check(self, name: str) -> None:
        reject_reserved_name(name)
        try:
            self._environment.get_template(name)
        except Exception as error:
            raise diagnose(error, name, self._environment, {}) from None

    def render(self, name: str, context: Context) -> Iterator[Document]:
        return self._run(name, context, lambda pieces: TemplateOutput(pieces).documents())

    def evaluate(self, name: str, context: Context, *, as_text: bool) -> Any:
        """Return the output as text without parsing it, or for a lone `{{ … }}` its value."""

        def finish(pieces: list[Piece]) -> Any:
            if len(pieces) == 1 and type(pieces[0]) is ComputedValue and not as_text:
                return pieces[0].data
            return "".join(map(piece_text, pieces))

        return self._run(name, context, finish)

    def uses(self, name: str, context: Context) -> list[Use]:
        self.check(name)
        return uses_in(name, self._environment, context.variables)

    def _run(self, name: str, context: Context, finish: Callable[[list[Piece]], T]) -> T:
        variables = with_imports(self._environment, self._environment.imports, context.variables)
        try:
            template = self._environment.get_template(name)
            output: Iterable[Any] = template.root_render_func(template.new_context(variables))
            return finish(gather(output))
        except Exception as error:
            raise diagnose(error, name, self._environment, variables) from None
