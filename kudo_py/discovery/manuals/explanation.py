"""The route `explain`: the schema of a kind, or of one of its types or fields."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus

from kudo_py import kyaml
from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.discovery.manuals.documents import document, refusal
from kudo_py.discovery.manuals.schema import Schema, as_map
from kudo_py.discovery.manuals.topic import Topic, schema_of, topic_of
from kudo_py.discovery.manuals.versions import named_version
from kudo_py.discovery.question import Question, RefusalError
from kudo_py.discovery.reader import Reader
from kudo_py.engine.base.trees import dig, merged
from kudo_py.engine.manual.entries import ANY, CONSTRAINTS, parameter_entries
from kudo_py.engine.manual.publication import TYPE_PREFIX
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.declaration import OWN_FIELD

_MAX_SEGMENTS = 50
_HALVES = ("spec", "status")


async def explain(reader: Reader, question: Question) -> Json:
    return (await schema_asked_for(reader, question)).node


async def schema_asked_for(reader: Reader, question: Question) -> Schema:
    """Return the schema at the query's dotted path, such as `Postgres.spec.replicas`."""
    word, *path = question.required("kind", "Postgres.spec.replicas").split(".")
    if not all((word, *path)) or len(path) > _MAX_SEGMENTS:
        raise RefusalError(
            HTTPStatus.BAD_REQUEST,
            f"Give a kind and at most {_MAX_SEGMENTS} names, with one dot between each two, as in "
            "Postgres.spec.replicas.",
        )
    topic = await topic_of(reader, (await reader.kinds()).choose(word, question.optional("group")))
    schema = await schema_of(reader, topic)
    if version := await named_version(reader, topic, question):
        schema = _with_parameters(schema, topic, version)
    try:
        return await _find(reader, topic, schema, path)
    except RefusalError as error:
        if not topic.crd_is_hidden or topic.is_instance or topic.is_typed:
            raise
        note = "You may not get CustomResourceDefinitions, so annotated types are not known."
        raise RefusalError(error.code, f"{error} {note}") from error


async def spec_of(reader: Reader, topic: Topic, schema: Schema) -> Schema | None:
    """Return the schema of `spec`, from the annotation if the CRD declares no fields for it."""
    own = schema.fields.get("spec")
    if own and own.fields:
        return own
    return _annotated_half(topic, await _annotated_types(reader, topic), "spec") or own


async def _find(reader: Reader, topic: Topic, schema: Schema, path: Sequence[str]) -> Schema:
    if not (path and path[0] in schema.fields):
        return await _by_type(reader, topic, schema, path)
    # Prefer the CRD's own schema, which needs no ConfigMap and no right to read one.
    with suppress(RefusalError):
        if schema.fields[path[0]].fields:
            return schema.at(path, topic.kind.name)
    with suppress(RefusalError):
        return await _by_type(reader, topic, schema, path)
    return schema.at(path, topic.kind.name)


async def _by_type(reader: Reader, topic: Topic, schema: Schema, path: Sequence[str]) -> Schema:
    """Resolve a path through named types: the last type name in it, and then that type's fields."""
    types, kind = await _annotated_types(reader, topic), topic.kind.name
    if path and (half := _annotated_half(topic, types, path[0])):
        return half.at(path[1:], f"{kind}.{path[0]}")
    halves = {
        f"{kind}{name.capitalize()}": each
        for name, each in schema.fields.items()
        if name in _HALVES
    }
    named = halves | {
        name.removeprefix(TYPE_PREFIX): Schema(as_map(node), types)
        for name, node in types.items()
        if name.startswith(TYPE_PREFIX)
    }
    for index in reversed(range(len(path))):
        if path[index] in named:
            walked = ".".join((kind, *path[: index + 1]))
            return named[path[index]].at(path[index + 1 :], walked, named if types else ())
    return named.get(kind, schema).at(path, kind, named)


def _annotated_half(topic: Topic, types: Json, field: str) -> Schema | None:
    """Return the annotated type of `spec` or `status`.

    `spec` is a `MoodleSpec`, whether or not a type `Moodle` says so.
    """
    name = f"{TYPE_PREFIX}{topic.kind.name}{field.capitalize()}"
    return Schema(as_map(types[name]), types) if field in _HALVES and name in types else None


async def _annotated_types(reader: Reader, topic: Topic) -> Json:
    # A typed kind's annotation only repeats the schema of its CRD.
    if topic.is_typed or (text := await document(reader, topic, well_known.OPENAPI_SPEC)) is None:
        return {}
    try:
        parsed = await asyncio.to_thread(kyaml.load, text, source="text", allow_duplicates=True)
    except kyaml.YamlError as error:
        problem = f"which is neither JSON nor YAML: {error}"
    else:
        if types := as_map(dig(parsed, ["definitions"])):
            return types
        problem = 'which has no "definitions". Put an OpenAPI 2 document there.'
    raise refusal(HTTPStatus.UNPROCESSABLE_ENTITY, topic, well_known.OPENAPI_SPEC, problem)


def _with_parameters(schema: Schema, topic: Topic, version: ParsedVersion) -> Schema:
    """Return the schema with this version's parameters, since a CRD has none or every version's."""
    fields = {each["name"]: _field(each) for each in parameter_entries(version)}
    spec = ("properties", "spec")
    if topic.is_instance:
        root = merged(schema.node, (*spec, "properties", "parameters"), {"properties": fields})
    else:
        own = dig(schema.node, (*spec, "properties", OWN_FIELD))
        root = merged(schema.node, spec, {"properties": fields | {OWN_FIELD: own}})
    return replace(schema, node=root)


def _field(entry: Json) -> Json:
    field = as_map(entry.get("schema")) | {
        key: entry[key] for key in ("description", "default", *CONSTRAINTS) if key in entry
    }
    if entry["type"] != ANY:
        field["type"] = "object" if entry["type"] == "map" else entry["type"]
    return field
