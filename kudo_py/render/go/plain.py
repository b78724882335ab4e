"""A Go template with all of Sprig 3, rendered in this process and with no limits.

It can read the environment, so it is for the user's own files, and never for a package's.
"""

from collections.abc import Mapping
from typing import Any

from gotpl import Template, TemplateError
from gotpl.funcs.sprig import text_func_map

from kudo_py.errors import KudoError

_NO_VALUE = "<no value>"


def render_plain(text: str, source: str, data: Mapping[str, Any], if_unset: str) -> str:
    """Render `text`. Printing an unset value is an error, which ends with the advice `if_unset`."""
    try:
        rendered = Template(text, name=source, functions=text_func_map()).render(data)
    except (TemplateError, RecursionError) as error:
        raise KudoError(f"{source}: The Go template fails ({error}). Correct it.") from None
    if rendered.count(_NO_VALUE) > text.count(_NO_VALUE):
        line = rendered.count("\n", 0, rendered.index(_NO_VALUE)) + 1
        raise KudoError(f"{source}:{line}: The template prints a value that is unset. {if_unset}")
    return rendered
