"""Parses a YAML file into a model, and finds the line of every error."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import getitem
from pathlib import Path
from types import UnionType
from typing import Any, Generic, TypeVar, get_args, get_origin

from pydantic import ValidationError

from kudo_py import kyaml
from kudo_py.api.base import Model
from kudo_py.engine.parameters.values import shown
from kudo_py.errors import dotted, suggest
from kudo_py.packages.files import advice
from kudo_py.packages.files.findings import Finding, PackageError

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
    "float_type": "a number",
    "float_parsing": "a number",
}


@dataclass(frozen=True)
class SourceFile:
    """The path and text of a YAML file."""

    path: Path
    text: str
    forgiving: bool = field(default=False, kw_only=True)
    """Whether to read as KUDO does, ignoring the case of keys and letting the last duplicate win.
    Both are still reported."""

    def parse(self) -> Any:
        """Return the file's data.

        Numbers and booleans keep their text, since 1.10 may be a version and `no` a country.
        """
        try:
            return kyaml.load(
                self.text,
                source=str(self.path),
                keep_spelling=True,
                allow_duplicates=self.forgiving,
            )
        except kyaml.YamlError as error:
            line = "".join(self.text.splitlines()[error.line - 1 : error.line])
            problem = advice.for_unquoted_jinja(line) or error.problem
            raise PackageError([Finding(self.path, error.line or 0, problem)]) from None

    def finding(self, location: Location, message: str) -> Finding:
        """Return a finding at the line of the field at `location`."""
        line = kyaml.line_in(self._roots[0], location) if self._roots else 1
        return Finding(self.path, line, message)

    def repeated_keys(self) -> list[Finding]:
        problem = 'The key "{}" is already in this map. Remove or rename one of them.'
        keys = _repeated_keys(self._roots[0]) if self.forgiving and self._roots else ()
        return [Finding(self.path, key.line, problem.format(key.text[:100])) for key in keys]

    @cached_property
    def _roots(self) -> list[kyaml.Node]:
        return kyaml.compose(self.text, source=str(self.path))


@dataclass(frozen=True)
class ParsedFile(Generic[M]):
    """A YAML file's content as a model, with the problems that parsing found."""

    source: SourceFile
    content: M
    unknown_keys: list[Finding]
    """The unknown keys, including the miscased and repeated ones that `forgiving` accepts."""
    wrong_values: dict[Location, Finding]
    """The scalar values that are missing or invalid. `content` has blanks in their places."""


def parse_file(source: SourceFile, model: type[M]) -> ParsedFile[M]:
    """Parse a file into a model. Raise only if its YAML or its structure is wrong."""
    parsed, key_filter = source.parse(), _KeyFilter(source)
    known = key_filter.known_part({} if parsed is None else parsed, model, ())
    unknown_keys = [*key_filter.unknown_keys, *source.repeated_keys()]
    try:
        return ParsedFile(source, model.model_validate(known), unknown_keys, {})
    except ValidationError as error:
        errors = error.errors()
    wrong: dict[Location, Finding] = {
        each["loc"]: source.finding(each["loc"], _describe_error(each)) for each in errors
    }
    if not all(map(_is_single_value, errors)):
        # Without a list or a map, all that refers to it would look wrong too.
        raise PackageError([*wrong.values(), *unknown_keys])
    for each in errors:
        _blank(known, each)
    return ParsedFile(source, model.model_validate(known), unknown_keys, wrong)


def parse_strictly(source: SourceFile, model: type[M]) -> M:
    """Parse a file into a model, and raise for any wrong value. Unknown keys are ignored."""
    document = parse_file(source, model)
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


def _repeated_keys(node: kyaml.Node) -> Iterator[kyaml.Scalar]:
    if isinstance(node, kyaml.Scalar):
        return
    seen: set[str] = set()
    for key, _ in node.pairs() if node.is_map else ():
        if isinstance(key, kyaml.Scalar) and key.text != "<<":
            yield from [key] * (key.text in seen)
            seen.add(key.text)
    for child in node.children:
        yield from _repeated_keys(child)


class _KeyFilter:
    """Removes the keys that have no value, and those that the models lack."""

    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self.unknown_keys: list[Finding] = []

    def known_part(self, value: Any, shape: Any, at: Location) -> Any:
        if isinstance(value, kyaml.BooleanText) and shape is not Any:
            return value.value
        origin, arguments = get_origin(shape), get_args(shape)
        if origin is UnionType:
            return self.known_part(value, arguments[0], at)
        if origin is tuple and isinstance(value, list):
            return [self.known_part(item, arguments[0], (*at, n)) for n, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        if origin is dict:
            return {key: self.known_part(value[key], arguments[1], (*at, key)) for key in value}
        if origin is None and isinstance(shape, type) and issubclass(shape, Model):
            return self._known_fields(value, shape, at)
        return value

    def _known_fields(self, value: dict[str, Any], model: type[Model], at: Location) -> Any:
        fields = {each.alias or name: each.annotation for name, each in model.model_fields.items()}
        absent = {name.lower(): name for name in fields.keys() - value.keys()}
        known = {}
        for key, item in value.items():
            name: str | None = key
            if key not in fields:
                name = absent.get(key.lower()) if self._source.forgiving else None
                problem = (
                    f'The key "{key}" is in the wrong case.' if name else f'Unknown key "{key}".'
                )
                message = f"{problem} {advice.for_unknown_key(key, model) or suggest(key, fields)}"
                self.unknown_keys.append(self._source.finding((*at, key), message))
            if name and item is not None:
                known[name] = self.known_part(item, fields[name], (*at, key))
        return known


def _describe_error(error: Any) -> str:
    field, kind, given = _subject(error["loc"]), error["type"], error["input"]
    if kind == "missing":
        return f"{field} is missing. Add it."
    if kind == "string_type" and isinstance(given, bool):
        return f"{field} must be text, but YAML reads this word as {shown(given)}. Quote it."
    if kind == "literal_error":
        expected = error["ctx"]["expected"].replace("'", '"')
    else:
        expected = _EXPECTED.get(kind, "of another type")
    return f"{field} must be {expected}, not {shown(given)}."


def _subject(location: Location) -> str:
    return f"`{dotted(location)}`" if location else "The file"
