"""Rendered documents, and the Kubernetes objects in them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from kudo_py import kyaml
from kudo_py.render.errors import RenderError

_Path = tuple[str | int, ...]

_TYPE_NAMES = {
    str: "text",
    bool: "a boolean",
    int: "a number",
    float: "a number",
    list: "a list",
    dict: "a map",
    type(None): "null",
}
_HOW_TO_NAME = {
    "helm": "Set metadata.name: a hook is replaced in each run.",
    "jinja": 'Set metadata.name; "{{ name }}-job-{{ run }}" gives a new one for each run.',
    "starlark": 'Set metadata.name; "%s-job-%d" % (ctx.name, ctx.run) is new for each run.',
    "go": 'Set metadata.name, such as "{{ .Name }}-job", and Delete it first to run it again.',
}


@dataclass(frozen=True, slots=True)
class Document:
    """The data of one rendered document, which can trace a path in it to a template's line."""

    data: Any
    _root: kyaml.Node
    _error_at_line: Callable[[int, str], RenderError]
    warning: str = ""

    def error(self, path: Sequence[str | int], problem: str) -> RenderError:
        """Return an error at the line of the template that gave this path."""
        return self._error_at_line(kyaml.line_in(self._root, path), problem)


def objects_in(document: Document, engine: str) -> Iterator[dict[str, Any]]:
    """Return the document's object, or the items of a List or ConfigMapList.

    Empty text has none.
    """
    return iter(()) if document.data == "" else _objects(document, document.data, (), engine)


def sole_document(documents: Iterator[Document]) -> Any:
    """Return the data of the only document, or None if there is none. Reject a second one."""
    filled = (document for document in documents if document.data != "")
    first = next(filled, None)
    if second := next(filled, None):
        raise second.error((), 'this is a second document. Write only one, with no "---" between.')
    return first.data if first else None


def _objects(document: Document, body: Any, path: _Path, engine: str) -> Iterator[dict[str, Any]]:
    if not isinstance(body, dict):
        raise document.error(
            path,
            f"this is {_TYPE_NAMES[type(body)]}, not a Kubernetes object. Write a map with "
            'apiVersion, kind and metadata, and separate objects with a line of "---".',
        )
    kind = str(body.get("kind"))
    if kind == "List" or (kind.endswith("List") and "items" in body):
        items = _optional(document, body, (*path, "items"), list)
        for index, item in enumerate(items or ()):
            yield from _objects(document, item, (*path, "items", index), engine)
    else:
        _check_identity(document, body, path, engine)
        yield body


def _check_identity(document: Document, body: dict[str, Any], path: _Path, engine: str) -> None:
    for field in ("apiVersion", "kind"):
        if not _optional(document, body, (*path, field), str):
            raise document.error((*path, field), f"this object has no {field}. Add one.")
    metadata = _optional(document, body, (*path, "metadata"), dict) or {}
    path = (*path, "metadata")
    for field, expected in (("namespace", str), ("labels", dict), ("annotations", dict)):
        _optional(document, metadata, (*path, field), expected)
    if _optional(document, metadata, (*path, "name"), str):
        return
    if "generateName" in metadata:
        raise document.error(
            (*path, "generateName"),
            "generateName is not supported, because an object must be found again by its name. "
            + _HOW_TO_NAME[engine],
        )
    raise document.error(
        (*path, "name"), f"this {body['kind'][:63]} has no metadata.name. Add one."
    )


def _optional(document: Document, parent: dict[str, Any], path: _Path, expected: type) -> Any:
    value = parent.get(str(path[-1]))
    if value is None or isinstance(value, expected):
        return value
    field = ".".join(map(str, path))
    fix = " Quote it." if expected is str else ""
    raise document.error(
        path, f"{field} must be {_TYPE_NAMES[expected]}, not {_TYPE_NAMES[type(value)]}.{fix}"
    )
