"""The manual of a kind, as text, and its plans and parameters as data."""

from http import HTTPStatus

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.discovery.manuals.documents import document
from kudo_py.discovery.manuals.explanation import spec_of
from kudo_py.discovery.manuals.schema import Schema
from kudo_py.discovery.manuals.topic import Topic, schema_of, topic_of
from kudo_py.discovery.manuals.versions import description_of, version_of
from kudo_py.discovery.question import Question, RefusalError
from kudo_py.discovery.reader import Reader
from kudo_py.discovery.terminal import harmless
from kudo_py.engine.manual import entries, sections
from kudo_py.engine.typed.declaration import OWN_FIELD

_NOT_CONFIGURABLE = ("apiVersion", "kind", "metadata", "status")


async def man(reader: Reader, question: Question) -> str:
    """Return the manual page of a kind."""
    topic = await topic_of(reader, await reader.kind_in(question))
    if version := await version_of(reader, topic, question):
        description = await description_of(reader, version)
        constants, usage = sections.constants(version), sections.usage(version, topic.kind.name)
    else:
        schema = await schema_of(reader, topic)
        description = schema.description
        constants = await document(reader, topic, well_known.CONSTANTS) or _plain_constants(topic)
        usage = await document(reader, topic, well_known.USAGE) or _plain_usage(
            topic, schema, await spec_of(reader, topic, schema)
        )
    page = {
        "NAME": sections.item(f"{topic.kind.name} ({topic.kind.api_version})", description),
        "Implementation Constants": constants,
        "Usage Guidelines": usage,
    }
    parts = (f"{heading}\n{'=' * len(heading)}\n{text}" for heading, text in page.items())
    return harmless(sections.paragraphs(*parts)) + "\n"


async def functions(reader: Reader, question: Question) -> list[Json]:
    """Return the plans of a package's kind. Other kinds have none."""
    topic = await topic_of(reader, await reader.kind_in(question))
    if version := await version_of(reader, topic, question):
        return entries.plan_entries(version)
    if topic.is_typed:
        raise RefusalError(
            HTTPStatus.NOT_FOUND,
            f"No OperatorVersion that you may list serves the kind {topic.kind.name}, so its plans "
            'are unknown. If one does, say its "namespace", or ask for that right.',
        )
    return []


async def configurables(reader: Reader, question: Question) -> list[Json]:
    """Return a package's parameters, or else the fields of the kind's spec."""
    topic = await topic_of(reader, await reader.kind_in(question))
    if version := await version_of(reader, topic, question):
        return entries.parameter_entries(version)
    schema = await schema_of(reader, topic)
    settings = _settings(schema, await spec_of(reader, topic, schema))
    return [each for each in settings if not (topic.is_typed and each["name"] == OWN_FIELD)]


def _settings(schema: Schema, spec: Schema | None) -> list[Json]:
    if spec:
        return spec.entries()
    return [each for each in schema.entries() if each["name"] not in _NOT_CONFIGURABLE]


def _plain_constants(topic: Topic) -> str:
    if topic.crd_is_hidden:
        return "You may not get CustomResourceDefinitions, so this manual has only the schema."
    return "None are published."


def _plain_usage(topic: Topic, schema: Schema, spec: Schema | None) -> str:
    title = "Fields, in spec" if spec else "Fields"
    fields = sections.titled(title, map(sections.described, _settings(schema, spec)))
    return fields or f"The schema of {topic.kind.name} describes no fields."
