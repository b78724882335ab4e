"""The route `explain`: the schema of a kind, or of one of its types or fields."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus

from kudo_py import kyaml
from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.discovery.manuals.documents import annotation_error, read_document
from kudo_py.discovery.manuals.kind_info import KindInfo, read_kind_info, read_schema
from kudo_py.discovery.manuals.schema import Schema, as_map
from kudo_py.discovery.manuals.versions import named_version
from kudo_py.discovery.query import RouteError, RouteQuery
from kudo_py.discovery.reader import Reader
from kudo_py.engine.base.trees import dig, merged
from kudo_py.engine.manual.entries import ANY, CONSTRAINTS, parameter_entries
from kudo_py.engine.manual.publication import TYPE_PREFIX
from kudo_py.engine.spec.declarations.custom_resource import OWN_FIELD
from kudo_py.engine.spec.parsed_version import ParsedVersion

_MAX_SEGMENTS = 50
_SECTIONS = ("spec", "status")


async def explain(reader: Reader, query: RouteQuery) -> Json:
    return (await requested_schema(reader, query)).node


async def requested_schema(reader: Reader, query: RouteQuery) -> Schema:
    """Return the schema at the query's dotted path, such as `Postgres.spec.replicas`."""
    word, *path = query.required("kind", "Postgres.spec.replicas").split(".")
    if not all((word, *path)) or len(path) > _MAX_SEGMENTS:
        raise RouteError(
            HTTPStatus.BAD_REQUEST,
            f"Give a kind and at most {_MAX_SEGMENTS} names, with one dot between each two, as in "
            "Postgres.spec.replicas.",
        )
    info = await read_kind_info(
        reader, (await reader.kinds()).resolve(word, query.optional("group"))
    )
    schema = await read_schema(reader, info)
    if version := await named_version(reader, info, query):
        schema = _with_parameters(schema, info, version)
    try:
        return await _find(reader, info, schema, path)
    except RouteError as error:
        if not info.crd_is_hidden or info.is_instance or info.is_typed:
            raise
        note = "You may not get CustomResourceDefinitions, so annotated types are not known."
        raise RouteError(error.code, f"{error} {note}") from error


async def spec_schema(reader: Reader, info: KindInfo, schema: Schema) -> Schema | None:
    """Return the schema of `spec`, from the annotation if the CRD declares no fields for it."""
    own = schema.fields.get("spec")
    if own and own.fields:
        return own
    return _annotated_section(info, await _annotated_types(reader, info), "spec") or own


async def _find(reader: Reader, info: KindInfo, schema: Schema, path: Sequence[str]) -> Schema:
    if not (path and path[0] in schema.fields):
        return await _find_by_type(reader, info, schema, path)
    # Prefer the CRD's own schema, which needs no ConfigMap and no right to read one.
    with suppress(RouteError):
        if schema.fields[path[0]].fields:
            return schema.at(path, info.kind.name)
    with suppress(RouteError):
        return await _find_by_type(reader, info, schema, path)
    return schema.at(path, info.kind.name)


async def _find_by_type(
    reader: Reader, info: KindInfo, schema: Schema, path: Sequence[str]
) -> Schema:
    """Resolve a path through named types: the last type name in it, and then that type's fields."""
    types, kind = await _annotated_types(reader, info), info.kind.name
    if path and (section := _annotated_section(info, types, path[0])):
        return section.at(path[1:], f"{kind}.{path[0]}")
    sections = {
        f"{kind}{name.capitalize()}": each
        for name, each in schema.fields.items()
        if name in _SECTIONS
    }
    named = sections | {
        name.removeprefix(TYPE_PREFIX): Schema(as_map(node), types)
        for name, node in types.items()
        if name.startswith(TYPE_PREFIX)
    }
    for index in reversed(range(len(path))):
        if path[index] in named:
            walked = ".".join((kind, *path[: index + 1]))
            return named[path[index]].at(path[index + 1 :], walked, named if types else ())
    return named.get(kind, schema).at(path, kind, named)


def _annotated_section(info: KindInfo, types: Json, field: str) -> Schema | None:
    """Return the annotated type of `spec` or `status`.

    `spec` is a `MoodleSpec`, whether or not a type `Moodle` says so.
    """
    name = f"{TYPE_PREFIX}{info.kind.name}{field.capitalize()}"
    return Schema(as_map(types[name]), types) if field in _SECTIONS and name in types else None


async def _annotated_types(reader: Reader, info: KindInfo) -> Json:
    # A typed kind's annotation only repeats the schema of its CRD.
    if (
        info.is_typed
        or (text := await read_document(reader, info, well_known.OPENAPI_SPEC)) is None
    ):
        return {}
    try:
        parsed = await asyncio.to_thread(kyaml.load, text, source="text", allow_duplicates=True)
    except kyaml.YamlError as error:
        problem = f"which is neither JSON nor YAML: {error}"
    else:
        if types := as_map(dig(parsed, ["definitions"])):
            return types
        problem = 'which has no "definitions". Put an OpenAPI 2 document there.'
    raise annotation_error(HTTPStatus.UNPROCESSABLE_ENTITY, info, well_known.OPENAPI_SPEC, problem)


def _with_parameters(schema: Schema, info: KindInfo, version: ParsedVersion) -> Schema:
    """Return the schema with this version's parameters, since a CRD has none or every version's."""
    fields = {each["name"]: _field(each) for each in parameter_entries(version)}
    spec = ("properties", "spec")
    if info.is_instance:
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
