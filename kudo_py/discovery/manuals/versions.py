"""Finds the OperatorVersion that a query is about, reading with the caller's rights."""

from contextlib import suppress
from http import HTTPStatus

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.operator import Operator
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.discovery.manuals.kind_info import KindInfo
from kudo_py.discovery.query import RouteError, RouteQuery
from kudo_py.discovery.reader import ForbiddenError, Reader
from kudo_py.engine.base.trees import dig
from kudo_py.engine.spec.declarations.custom_resource import custom_resource_of
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.mapping import TypedObject
from kudo_py.engine.typed.serving import is_served
from kudo_py.errors import suggest
from kudo_py.kube import Kind
from kudo_py.kube.kinds import is_name
from kudo_py.packages.typed_kind import newest_first
from kudo_py.tasks.registry import KINDS

_VERSIONS = Kind.of(OperatorVersion)
_DEFAULT_SHARED_NAMESPACE = "kudo-system"


async def find_version(reader: Reader, info: KindInfo, query: RouteQuery) -> ParsedVersion | None:
    """Return the version that the query names, or else the newest that serves the kind.

    Return None if the kind is not a package's, or the caller can see no version that serves it.
    """
    if named := await named_version(reader, info, query):
        return named
    if info.is_instance:
        raise RouteError(
            HTTPStatus.BAD_REQUEST,
            'An Instance can be of any package. Say which, with "instance" or "operatorVersion" '
            "(for a command, --instance or --operator-version).",
        )
    return next(iter(await _serving_versions(reader, info, query)), None) if info.is_typed else None


async def named_version(reader: Reader, info: KindInfo, query: RouteQuery) -> ParsedVersion | None:
    """Return the version that `instance` or `operatorVersion` selects, if either is given."""
    instance, name = query.optional("instance"), query.optional("operatorVersion")
    if not ((info.is_instance or info.is_typed) and (instance or name)):
        return None
    if instance and name:
        message = 'Give either "instance" or "operatorVersion", not both.'
        raise RouteError(HTTPStatus.BAD_REQUEST, message)
    namespace = query.namespace
    if instance:
        body = await _require_object(reader, info.kind, namespace, instance)
        if info.is_instance:
            namespace, name = Instance.model_validate(body).operator_version_key
        else:
            namespace, name = _version_of_typed(body)
    if info.is_instance or (instance and namespace):
        return ParsedVersion(await _require_object(reader, _VERSIONS, namespace, name), KINDS)
    serving = await _serving_versions(reader, info, query)
    if found := next((each for each in serving if each.name == name), None):
        return found
    raise RouteError(
        HTTPStatus.NOT_FOUND,
        f'Of the OperatorVersions that you may list, no "{name[:253]}" serves the kind '
        f"{info.kind.name}. {suggest(name, (each.name for each in serving))}",
    )


async def description_of(reader: Reader, version: ParsedVersion) -> str:
    """Return the description of the version's Operator, if the caller may read it."""
    if is_name(name := version.spec.operator.name):
        with suppress(ForbiddenError):
            operator = await reader.get(Kind.of(Operator), version.namespace, name)
            return str(dig(operator, ("spec", "description")) or "")
    return ""


def _version_of_typed(body: Json) -> tuple[str, str]:
    """Return the namespace and name of a typed object's OperatorVersion.

    The namespace is empty while neither its spec nor its status gives one.
    """
    asked = TypedObject.parse(body).spec.operator_version
    completed = dig(body, ("status", "completed")) or {}
    running = completed["namespace"] if completed.get("operatorVersion") == asked.name else ""
    return asked.namespace or running, asked.name


async def _serving_versions(
    reader: Reader, info: KindInfo, query: RouteQuery
) -> list[ParsedVersion]:
    """Return the versions that serve the kind, newest first."""
    shared = info.annotation(well_known.SHARED_NAMESPACES)
    namespaces = [query.namespace, _DEFAULT_SHARED_NAMESPACE]
    bodies: list[Json] | None = None
    if shared in (None, "*"):
        with suppress(ForbiddenError):
            bodies = await reader.list(_VERSIONS, "")
    elif shared:
        namespaces = shared.split(",")
    if bodies is None:
        bodies = []
        for namespace in dict.fromkeys(namespaces):
            with suppress(ForbiddenError):
                bodies += await reader.list(_VERSIONS, namespace)
    asking = (
        ParsedVersion(each, KINDS) for each in bodies if dig(each, ("spec", "customResource"))
    )
    return newest_first(
        each
        for each in asking
        if is_served(each) and custom_resource_of(each).kind == info.kind.name
    )


async def _require_object(reader: Reader, kind: Kind, namespace: str, name: str) -> Json:
    if is_name(name) and (body := await reader.get(kind, namespace, name)):
        return body
    message = f'The namespace "{namespace}" has no {kind.name} "{name[:253]}".'
    with suppress(ForbiddenError):
        others = await reader.list(kind, namespace, metadata_only=True)
        message += f" {suggest(name, (each['metadata']['name'] for each in others))}"
    raise RouteError(HTTPStatus.NOT_FOUND, message)
