"""The template languages. A new one is a module and an entry in `_DIALECTS`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any, Protocol

from kudo_py.errors import suggest
from kudo_py.render.cel import Conditions
from kudo_py.render.errors import RenderError
from kudo_py.render.go import GoTemplates
from kudo_py.render.jinja import JinjaTemplates
from kudo_py.render.manifests import Document
from kudo_py.render.model import Context
from kudo_py.render.starlark import StarlarkTemplates
from kudo_py.render.uses import Use


class Dialect(Protocol):
    """A package's files, read in one language. Each method raises RenderError."""

    def check(self, name: str) -> None: ...

    def render(self, name: str, context: Context) -> Iterator[Document]: ...

    def uses(self, name: str, context: Context) -> list[Use]: ...


_DIALECTS: dict[str, Callable[[Mapping[str, str]], Dialect]] = {
    "jinja": JinjaTemplates,
    "go": GoTemplates,
    "starlark": StarlarkTemplates,
    "cel": Conditions,
}
_ENGINES_BY_SUFFIX = {".j2": "jinja", ".star": "starlark"}


class CompiledTemplates:
    """The files of one package, each compiled when it is first needed."""

    def __init__(
        self,
        engine: str,
        files: Mapping[str, str],
        jinja: Iterable[str] = (),
        cel: Iterable[str] = (),
        imports: Mapping[str, str] | None = None,
    ) -> None:
        self._jinja = frozenset(jinja)
        texts = {name: text.removeprefix("\ufeff") for name, text in files.items()}
        self._engines = {
            name: _engine_of(name, "jinja" if name in self._jinja else engine) for name in files
        } | dict.fromkeys(cel, "cel")
        makers = _DIALECTS | {"jinja": partial(JinjaTemplates, imports=imports)}
        self._dialects = {each: makers[each](texts) for each in set(self._engines.values())}

    def dialect_of(self, name: str) -> Dialect:
        if name not in self._engines:
            raise RenderError(
                name, None, f"there is no such template. {suggest(name, self._engines)}"
            )
        return self._dialects[self._engines[name]]

    def engine_of(self, name: str) -> str:
        return self._engines[name]

    def context_for(self, name: str, context: Context) -> Context:
        """Return the context, with typed values for Starlark and for a flavour's Jinja."""
        is_typed = name in self._jinja or self._engines[name] == "starlark"
        return replace(context, **context.typed) if is_typed else context

    def evaluate(self, name: str, context: Context, *, as_text: bool) -> Any:
        dialect = self.dialect_of(name)
        assert isinstance(dialect, JinjaTemplates), "only the spec's own fields are evaluated"
        return dialect.evaluate(name, context, as_text=as_text)

    def evaluate_condition(self, name: str, variables: dict[str, Any]) -> bool | str:
        dialect = self.dialect_of(name)
        assert isinstance(dialect, Conditions), "only CEL fields are conditions"
        return dialect.evaluate_condition(name, variables)

    def evaluate_value(self, name: str, variables: dict[str, Any]) -> tuple[Any, str]:
        dialect = self.dialect_of(name)
        assert isinstance(dialect, Conditions), "only CEL fields read an object"
        return dialect.evaluate_value(name, variables)


def _engine_of(name: str, default: str) -> str:
    if name.startswith("("):  # Not a file, but a field of the spec.
        return "jinja"
    return _ENGINES_BY_SUFFIX.get(PurePosixPath(name).suffix, default)
