"""Runs a package's Go templates."""

from collections.abc import Iterator, Mapping

from kudo_py.render.go.output import TextOutput
from kudo_py.render.manifests import Document
from kudo_py.render.model import Context
from kudo_py.render.uses import Use


class GoTemplates:
    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = files

    def check(self, name: str) -> None:
        if "{{" in self._files[name]:
            from kudo_py.render.go.program import compile_template

            compile_template(name, self._files[name])
        elif name.endswith((".yaml", ".yml")):
            list(TextOutput.verbatim(name, self._files[name]).documents())

    def render(self, name: str, context: Context) -> Iterator[Document]:
        return self.output(name, context).documents()

    def uses(self, name: str, context: Context) -> list[Use]:
        from kudo_py.render.go.program import compile_template, variables
        from kudo_py.render.go.uses import uses_in

        self.check(name)
        return uses_in(compile_template(name, self._files[name]), variables(context))

    def output(self, name: str, context: Context) -> TextOutput:
        if "{{" not in self._files[name]:
            return TextOutput.verbatim(name, self._files[name])
        # Importing gotpl takes longer than starting a worker, and most workers never need it.
        from kudo_py.render.go.program import compile_template

        return compile_template(name, self._files[name]).run(context)
