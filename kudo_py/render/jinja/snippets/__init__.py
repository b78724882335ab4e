"""The snippet library: macros that any package imports as "kudo/v2".

Each version is a file beside this one. A released one never changes, not even to gain a macro,
except to fix a bug in what `job` or `backup_functions` renders.
"""

import re
from collections.abc import Callable, Iterable
from importlib.resources import files
from typing import Any

import jinja2
from jinja2.environment import TemplateModule
from jinja2.runtime import Macro

from kudo_py.errors import listing, suggest
from kudo_py.render.errors import RenderError, UsageError
from kudo_py.render.jinja.filters import from_yaml
from kudo_py.render.jinja.output import plain

VERSIONS = {"kudo/v1": "v1.j2", "kudo/v2": "v2.j2"}

_RESERVED = re.compile(r"kudo/v[0-9]+")


def source_of(version: str) -> str:
    return files(__package__).joinpath(VERSIONS[version]).read_text(encoding="utf-8")


def reject_reserved_name(file: str) -> None:
    """Reject a file with the name of a snippet library.

    That includes future versions, whose release would change what the package renders.
    """
    if _RESERVED.fullmatch(file):
        raise RenderError(file, None, "this name belongs to the snippet library. Rename the file.")


def no_such_template(name: str, known: Iterable[str]) -> str:
    if name == "kudo" or name.startswith("kudo/v"):
        return f'there is no snippet library "{name}". This kudo has: {listing(VERSIONS)}.'
    return f'there is no template "{name}". {suggest(name, known)}'


class Template(jinja2.Template):
    def make_module(self, *args: Any, **kwargs: Any) -> TemplateModule:
        module = super().make_module(*args, **kwargs)
        if self.name in VERSIONS:
            for name, macro in vars(module).items():
                if isinstance(macro, Macro):
                    setattr(module, name, _on_values(macro))
        return module


def _on_values(macro: Macro) -> Callable[..., Any]:
    """Wrap a macro to take and return data: it needs no `indent`, and no argument becomes YAML."""

    def call(*args: Any, caller: Macro | None = None, **kwargs: Any) -> Any:
        body = [from_yaml(caller())] if caller else []
        given, named = plain([*body, *args]), plain(kwargs)
        try:
            _check_arguments(macro, len(given), named)
            return from_yaml(macro(*given, **named))
        except (UsageError, RenderError, jinja2.UndefinedError, TypeError) as error:
            # Raised anew, so that the innermost template in its traceback is the caller's.
            problem = error.problem if isinstance(error, RenderError) else str(error)
            stop = "" if problem.endswith((".", "?")) else "."
            raise UsageError(f"in {macro.name}(), {problem}{stop}") from None

    return call


def _check_arguments(macro: Macro, positional: int, named: Iterable[str]) -> None:
    for name in named:
        if name not in macro.arguments:
            raise UsageError(f'there is no argument "{name}". {suggest(name, macro.arguments)}')
        if name in macro.arguments[:positional]:
            raise UsageError(f"{name} is given twice.")
