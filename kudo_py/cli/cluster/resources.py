"""Reads and writes kudo.dev resources in one namespace, with helpful errors for missing ones."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus

from kudo_py.api.base import Json, Metadata, Resource
from kudo_py.api.instance import Instance
from kudo_py.api.operator import Operator
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.api.revisions import Revision
from kudo_py.engine.spec.parsed_version import SNAPSHOT_PREFIX, ParsedVersion, parse_snapshot
from kudo_py.errors import KudoError, suggest
from kudo_py.kube import ApiError, Client, Kind, connect
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.kinds import CONTROLLER_REVISION, NAMESPACE
from kudo_py.tasks.registry import KINDS

# CRDs older than this program would otherwise drop the fields that they do not know.
_STRICT = {"fieldValidation": "Strict"}
_READERS = "kudo-shared-versions"


@dataclass(frozen=True)
class ClusterOptions:
    """The flags that choose a cluster and a namespace."""

    kubeconfig: str | None
    namespace: str | None
    timeout: float | None
    validate_install: bool = True

    @asynccontextmanager
    async def connect(self) -> AsyncIterator["ClusterClient"]:
        async with connect(self.kubeconfig, agent="kudo-cli", timeout=self.timeout) as client:
            discovery = Discovery(client)
            if self.validate_install:
                await discovery.require(Operator, OperatorVersion, Instance)
            yield ClusterClient(client, discovery, self.namespace or client.credentials.namespace)


@dataclass(frozen=True)
class ClusterClient:
    """A client for the kudo.dev resources of one namespace."""

    client: Client
    discovery: Discovery
    namespace: str

    def path(self, resource: type[Resource], name: str = "") -> str:
        return Kind.of(resource).path(self.namespace, name)

    async def find(self, resource: type[Resource], name: str) -> Json | None:
        return await self.client.find(self.path(resource, name))

    async def list_all(self, resource: type[Resource]) -> list[Json]:
        items: list[Json] = (await self.client.get(self.path(resource)))["items"]
        return items

    async def create(self, resource: Resource, dry_run: bool = False) -> Json:
        return await self.post(self.path(type(resource)), resource.manifest(), dry_run)

    async def post(self, path: str, manifest: Json, dry_run: bool = False) -> Json:
        query = _STRICT | ({"dryRun": "All"} if dry_run else {})
        return await self.client.request("POST", path, manifest, query=query)

    async def set_fields(self, seen: Resource, fields: Json) -> Json:
        """Replace the values at these JSON pointers. Fail if the spec has changed since `seen`."""
        return await self.set_fields_of(Kind.of(type(seen)), seen.metadata, fields)

    async def set_fields_of(self, kind: Kind, metadata: Metadata, fields: Json) -> Json:
        """Do as `set_fields` does, for an object of any kind."""
        path = kind.path(self.namespace, metadata.name)
        patch = [
            {"op": "test", "path": "/metadata/uid", "value": metadata.uid},
            {"op": "test", "path": "/metadata/generation", "value": metadata.generation},
            *({"op": "add", "path": key, "value": value} for key, value in fields.items()),
        ]
        try:
            return await self.client.request(
                "PATCH", path, patch, query=_STRICT, content_type="application/json-patch+json"
            )
        except ApiError as error:
            if error.code == HTTPStatus.UNPROCESSABLE_ENTITY:
                now = (await self.client.get(path))["metadata"]
                if (now["uid"], now["generation"]) != (metadata.uid, metadata.generation):
                    raise KudoError(
                        f'{kind.name} "{metadata.name}" was changed by someone else just now, so '
                        "it was left alone. Run the command again."
                    ) from None
            raise

    async def instance_body(self, name: str) -> Json:
        if body := await self.find(Instance, name):
            return body
        await self.require_namespace()
        names = [each["metadata"]["name"] for each in await self.list_all(Instance)]
        hint = suggest(name, names) if names else "It has none. Choose another with --namespace."
        raise KudoError(f'There is no Instance "{name}" in namespace "{self.namespace}". {hint}')

    async def instance(self, name: str) -> Instance:
        return Instance.model_validate(await self.instance_body(name))

    async def find_version(self, instance: Instance) -> ParsedVersion | None:
        return await self.version_at(*instance.operator_version_key)

    async def version_to_show(self, instance: Instance) -> ParsedVersion | None:
        """Return the Instance's OperatorVersion, or None if it is gone or may not be read.

        Use it where the OperatorVersion only adds detail to the status.
        """
        try:
            return await self.find_version(instance)
        except ApiError as error:
            if not error.forbidden:
                raise
            return None

    async def find_completed_version(self, instance: Instance) -> ParsedVersion | None:
        completed = instance.status.completed
        return await self.version_at(*completed.operator_version_key) if completed else None

    async def version_for_revision(self, revision: Revision) -> ParsedVersion | None:
        """Return a revision's OperatorVersion as it was then, even if since edited or deleted."""
        parsed_version = await self.version_at(*revision.operator_version_key)
        if parsed_version and parsed_version.content == revision.content:
            return parsed_version
        path = CONTROLLER_REVISION.path(revision.namespace, SNAPSHOT_PREFIX + revision.content)
        try:
            return parse_snapshot(await self.client.find(path), revision, KINDS)
        except ApiError as error:
            if not error.forbidden:
                raise
            return None

    async def version_at(self, namespace: str, name: str) -> ParsedVersion | None:
        try:
            body = name and await self.client.find(Kind.of(OperatorVersion).path(namespace, name))
        except ApiError as error:
            if not error.forbidden or namespace == self.namespace:
                raise
            raise ApiError(
                error.code,
                f'This needs to read OperatorVersion "{name}" in namespace "{namespace}", and you '
                "may not. Edit the Instance with kubectl, or ask an administrator to run "
                f"`kubectl create rolebinding {_READERS} -n {namespace} --clusterrole {_READERS} "
                "--group system:authenticated`.",
            ) from None
        return ParsedVersion(body, KINDS) if body else None

    async def parsed_version(self, instance: Instance) -> ParsedVersion:
        """Return the Instance's OperatorVersion. Fail if it does not exist."""
        if parsed_version := await self.find_version(instance):
            return parsed_version
        namespace, name = instance.operator_version_key
        raise KudoError(
            f'Instance "{instance.metadata.name}" uses OperatorVersion "{name}", which is not in '
            f'namespace "{namespace}". Put it there with `kudo install --skip-instance`.'
        )

    async def require_namespace(self, fix: str = "Check the name.") -> None:
        try:
            await self.client.get(NAMESPACE.path(name=self.namespace))
        except ApiError as error:
            if error.not_found:
                raise KudoError(f'There is no namespace "{self.namespace}". {fix}') from None
            if not error.forbidden:  # A tenant may use a namespace without the right to read it.
                raise
