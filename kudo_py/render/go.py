"""The templates of KUDO packages, as far as they are plain YAML."""

from collections.abc import Mapping

from kudo_py.render.draft import Draft, Source, refuse_reserved
from kudo_py.render.errors import RenderError
from kudo_py.render.model import Context


class GoTemplates:
    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = files

    def check(self, name: str) -> None:
        draft = self._draft(name)
        if name.endswith((".yaml", ".yml")):
            list(draft.documents())

    def render(self, name: str, context: Context) -> Draft:
        return self._draft(name)

    def _draft(self, name: str) -> Draft:
        text = self._files[name]
        before, action, _ = text.partition("{{")
        if action:
            raise RenderError(
                name,
                before.count("\n") + 1,
                "Go templates are not supported. Rewrite it in Jinja, where {{ .Params.X }} is "
                '{{ params.X }}. If it is meant as Jinja, set "templateEngine: jinja".',
            )
        refuse_reserved(name, text)
        return Draft([Source(text, name, 1)], allow_duplicates=True)
