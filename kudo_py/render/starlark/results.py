"""What `main` returned, as documents."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from kudo_py import kyaml
from kudo_py.render.draft import Document
from kudo_py.render.errors import RenderError, UsageError
from kudo_py.render.jinja.output import plain

_NOUNS = {str: "text", bool: "a boolean", int: "a number", float: "a number", list: "a list"}
_UNWRITTEN = kyaml.Scalar(0, "", None, plain=True)


def documents_in(result: Any, template: str, line: int | None) -> Iterator[Document]:
    """Yield what `main` returned as documents.

    None is rejected, since a forgotten `return` would have the template's objects pruned.
    """

    def error(where: str, _output_line: int, problem: str) -> RenderError:
        return RenderError(template, line, where + problem)

    if not isinstance(result, dict | list):
        problem = f"main returns {_noun(result)}. Return an object as a dict, or a list of them"
        raise RenderError(template, line, f"{problem}: [] for none.")
    for index, each in enumerate([result] if isinstance(result, dict) else result):
        where = "" if each is result else f"in item [{index}] of what main returns, "
        if not isinstance(each, dict):
            fix = (
                "Join lists with +." if isinstance(each, list) else "Give a dict, or leave it out."
            )
            raise error(where, 0, f"there is {_noun(each)} in place of an object. {fix}")
        try:
            data = plain(each)
        except UsageError as fault:
            raise error(where, 0, str(fault)) from None
        yield Document(data, _UNWRITTEN, partial(error, where))


def _noun(value: Any) -> str:
    return _NOUNS.get(type(value), "None")
