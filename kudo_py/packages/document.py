"""A YAML file read into a model, with every mistake traced to its line."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import getitem
from pathlib import Path
from types import UnionType
from typing import Any, Generic, TypeVar, get_args, get_origin

from pydantic import ValidationError

from kudo_py import kyaml
from kudo_py.api.base import Model
from kudo_py.engine.values import shown
from kudo_py.errors import suggest
from kudo_py.packages.findings import Finding, PackageError

M = TypeVar("M", bound=Model)
Location = Sequence[str | int]

_COLLECTIONS = ("tuple_type", "dict_type", "model_type")
_EXPECTED = {
    "string_type": "text",
    "tuple_type": 'a list, with "- " before each item',
    "dict_type": "a map of `key: value` lines",
    "model_type": "a map of `key: value` lines",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "int_type": "an integer",
    "int_parsing": "an integer",
}


@dataclass(frozen=True)
class Source:
    path: Path
    text: str

    def parse(self) -> Any:
        """Numbers and booleans keep their text, since 1.10 may be a version and `no` a country."""
        try:
            return kyaml.load(self.text, source=str(self.path), keep_spelling=True)
        except kyaml.YamlError as error:
            raise PackageError([Finding(self.path, error.line or 0, error.problem)]) from None

    def finding(self, location: Location, message: str) -> Finding:
        line = kyaml.line_in(self._roots[0], location) if self._roots else 1
        return Finding(self.path, line, message)

    @cached_property
    def _roots(self) -> list[kyaml.Node]:
        return kyaml.compose(self.text, source=str(self.path))


@dataclass(frozen=True)
class Document(Generic[M]):
    source: Source
    content: M
    unknown_keys: list[Finding]
    wrong_values: dict[Location, Finding]
    """Single values that are missing or unusable. `content` has blanks in their places."""


def read_document(source: Source, model: type[M]) -> Document[M]:
    unknown: list[tuple[Location, str]] = []
    parsed = source.parse()
    known = _known_part({} if parsed is None else parsed, model, (), unknown)
    unknown_keys = [source.finding(location, message) for location, message in unknown]
    try:
        return Document(source, model.model_validate(known), unknown_keys, {})
    except ValidationError as error:
        errors = error.errors()
    wrong: dict[Location, Finding] = {
        each["loc"]: source.finding(each["loc"], _explained(each)) for each in errors
    }
    if not all(map(_is_single_value, errors)):
        # Without a list or a map, all that refers to it would look wrong too.
        raise PackageError([*wrong.values(), *unknown_keys])
    for each in errors:
        _blank(known, each)
    return Document(source, model.model_validate(known), unknown_keys, wrong)


def read_exactly(source: Source, model: type[M]) -> M:
    """For a file that is of no use with a value missing. Unknown keys are ignored."""
    document = read_document(source, model)
    if document.wrong_values:
        raise PackageError(document.wrong_values.values())
    return document.content


def _is_single_value(error: Any) -> bool:
    return error["type"] not in _COLLECTIONS and isinstance(error["loc"][-1], str)


def _blank(content: Any, error: Any) -> None:
    *steps, key = error["loc"]
    parent = reduce(getitem, steps, content)
    if error["type"] in ("missing", "string_type"):
        parent[key] = ""
    else:
        del parent[key]


def _known_part(value: Any, shape: Any, at: Location, unknown: list[tuple[Location, str]]) -> Any:
    """Leaves out keys with no value, and keys that the models lack, which go to `unknown`."""
    if isinstance(value, kyaml.BooleanText) and shape is not Any:
        return value.value
    origin, arguments = get_origin(shape), get_args(shape)
    if origin is UnionType:
        return _known_part(value, arguments[0], at, unknown)
    if origin is tuple and isinstance(value, list):
        return [_known_part(item, arguments[0], (*at, n), unknown) for n, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    if origin is dict:
        return {key: _known_part(value[key], arguments[1], (*at, key), unknown) for key in value}
    if not (origin is None and isinstance(shape, type) and issubclass(shape, Model)):
        return value
    fields = {field.alias or name: field.annotation for name, field in shape.model_fields.items()}
    unknown += [
        ((*at, key), f'Unknown key "{key}". {suggest(key, fields)}')
        for key in value
        if key not in fields
    ]
    return {
        key: _known_part(item, fields[key], (*at, key), unknown)
        for key, item in value.items()
        if key in fields and item is not None
    }


def _explained(error: Any) -> str:
    field, kind, given = _dotted(error["loc"]), error["type"], error["input"]
    if kind == "missing":
        return f"{field} is missing. Add it."
    if kind == "string_type" and isinstance(given, bool):
        return f"{field} must be text, but YAML reads this word as {shown(given)}. Quote it."
    if kind == "literal_error":
        expected = error["ctx"]["expected"].replace("'", '"')
    else:
        expected = _EXPECTED.get(kind, "of another type")
    return f"{field} must be {expected}, not {shown(given)}."


def _dotted(location: Location) -> str:
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return f"`{steps.lstrip('.')}`" if steps else "The file"
