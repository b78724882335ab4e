"""The manual of a kind, as text, and its plans and parameters as data."""

from http import HTTPStatus

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.discovery.manuals.documents import read_document
from kudo_py.discovery.manuals.explanation import spec_schema
from kudo_py.discovery.manuals.kind_info import KindInfo, read_kind_info, read_schema
from kudo_py.discovery.manuals.schema import Schema
from kudo_py.discovery.manuals.versions import description_of, find_version
from kudo_py.discovery.query import RouteError, RouteQuery
from kudo_py.discovery.reader import Reader
from kudo_py.discovery.terminal import escape_controls
from kudo_py.engine.manual import entries, sections
from kudo_py.engine.spec.declarations.custom_resource import OWN_FIELD

_NOT_CONFIGURABLE = ("apiVersion", "kind", "metadata", "status")


async def man(reader: Reader, query: RouteQuery) -> str:
    """Return the manual page of a kind."""
    info = await read_kind_info(reader, await reader.requested_kind(query))
    if version := await find_version(reader, info, query):
        description = await description_of(reader, version)
        constants, usage = sections.constants(version), sections.usage(version, info.kind.name)
    else:
        schema = await read_schema(reader, info)
        description = schema.description
        constants = await read_document(reader, info, well_known.CONSTANTS) or _plain_constants(
            info
        )
        usage = await read_document(reader, info, well_known.USAGE) or _plain_usage(
            info, schema, await spec_schema(reader, info, schema)
        )
    page = {
        "NAME": sections.item(f"{info.kind.name} ({info.kind.api_version})", description),
        "Implementation Constants": constants,
        "Usage Guidelines": usage,
    }
    parts = (f"{heading}\n{'=' * len(heading)}\n{text}" for heading, text in page.items())
    return escape_controls(sections.paragraphs(*parts)) + "\n"


async def functions(reader: Reader, query: RouteQuery) -> list[Json]:
    """Return the plans of a package's kind. Other kinds have none."""
    info = await read_kind_info(reader, await reader.requested_kind(query))
    if version := await find_version(reader, info, query):
        return entries.plan_entries(version)
    if info.is_typed:
        raise RouteError(
            HTTPStatus.NOT_FOUND,
            f"No OperatorVersion that you may list serves the kind {info.kind.name}, so its plans "
            'are unknown. If one does, say its "namespace", or ask for that right.',
        )
    return []


async def configurables(reader: Reader, query: RouteQuery) -> list[Json]:
    """Return a package's parameters, or else the fields of the kind's spec."""
    info = await read_kind_info(reader, await reader.requested_kind(query))
    if version := await find_version(reader, info, query):
        return entries.parameter_entries(version)
    schema = await read_schema(reader, info)
    settings = _settings(schema, await spec_schema(reader, info, schema))
    return [each for each in settings if not (info.is_typed and each["name"] == OWN_FIELD)]


def _settings(schema: Schema, spec: Schema | None) -> list[Json]:
    if spec:
        return spec.entries()
    return [each for each in schema.entries() if each["name"] not in _NOT_CONFIGURABLE]


def _plain_constants(info: KindInfo) -> str:
    if info.crd_is_hidden:
        return "You may not get CustomResourceDefinitions, so this manual has only the schema."
    return "None are published."


def _plain_usage(info: KindInfo, schema: Schema, spec: Schema | None) -> str:
    title = "Fields, in spec" if spec else "Fields"
    fields = sections.titled(title, map(sections.described, _settings(schema, spec)))
    return fields or f"The schema of {info.kind.name} describes no fields."
