"""Reads the cluster with one caller's rights. Each query has its own Reader."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import TypeVar

from kudo_py.api.base import Json
from kudo_py.discovery.kinds import KindIndex
from kudo_py.discovery.query import RouteError, RouteQuery
from kudo_py.kube import ApiError, Client, Kind
from kudo_py.kube.discovery import list_served_kinds
from kudo_py.kube.kinds import SECRET
from kudo_py.kube.watch import list_all, list_one, read_one

SERVER_NAMESPACE = "kudo-discovery"

T = TypeVar("T")
Authorizer = Callable[[str, Kind, str, str], Awaitable[bool]]
"""Tells whether the caller may use a verb on a kind, namespace and name. Empty means all."""


class ForbiddenError(RouteError):
    def __init__(self, verb: str, kind: Kind, namespace: str, name: str) -> None:
        subject = f'{kind.name} "{name}"' if name else kind.plural
        place = f' in the namespace "{namespace}"' if namespace else ""
        message = f"You may not {verb} {subject}{place}. Ask for that right."
        super().__init__(HTTPStatus.FORBIDDEN, message)


class Reader:
    """Reads objects for one caller.

    With no `authorize`, the client is the caller's own, and the API server checks its rights.
    """

    def __init__(
        self,
        client: Client,
        authorize: Authorizer | None = None,
        server_namespace: str = SERVER_NAMESPACE,
    ) -> None:
        self.server_namespace = server_namespace
        """The server's namespace, where it stores provenance records."""
        self.unchecked = client
        """The client itself, only for public data or what a checked read entitles the caller to.

        In the server it may list anything, and get only CRDs, ConfigMaps and its own Secrets.
        """
        self._authorize = authorize
        self._kinds: KindIndex | None = None

    async def kinds(self) -> KindIndex:
        if self._kinds is None:
            served = await list_served_kinds(self.unchecked)
            self._kinds = KindIndex(each for version in served.values() for each in version)
        return self._kinds

    async def requested_kind(self, query: RouteQuery) -> Kind:
        """Return the kind that the query's `kind` and `group` name."""
        word = query.required("kind", "Postgres")
        return (await self.kinds()).resolve(word, query.optional("group"))

    async def get(
        self, kind: Kind, namespace: str, name: str, *, metadata_only: bool = False
    ) -> Json | None:
        """Return an object or None. A Secret comes without its data.

        A caller without the right gets ForbiddenError, whether or not the object exists.
        """
        only_metadata = metadata_only or kind == SECRET
        # The server may not `get` every kind, since that right also runs commands in pods.
        read = list_one if self._authorize else read_one
        return await self._checked(
            ("get", kind, namespace if kind.namespaced else "", name),
            lambda: read(self.unchecked, kind, namespace, name, metadata_only=only_metadata),
        )

    async def list(
        self,
        kind: Kind,
        namespace: str,
        *,
        labels: str = "",
        metadata_only: bool = False,
        cached: bool = False,
    ) -> list[Json]:
        only_metadata = metadata_only or kind == SECRET
        return await self._checked(
            ("list", kind, namespace if kind.namespaced else "", ""),
            lambda: list_all(
                self.unchecked,
                kind,
                namespace,
                labels=labels,
                metadata_only=only_metadata,
                cached=cached,
            ),
        )

    async def _checked(
        self, access: tuple[str, Kind, str, str], read: Callable[[], Awaitable[T]]
    ) -> T:
        if self._authorize and not await self._authorize(*access):
            raise ForbiddenError(*access)
        try:
            return await read()
        except ApiError as error:
            if error.forbidden and not self._authorize:
                raise ForbiddenError(*access) from error
            raise
