"""The objects that one query has read, so that no kind is listed and no object is read twice."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable
from functools import partial
from typing import TypeVar

from kudo_py.api.base import Json
from kudo_py.discovery.composition.children import owner_keys
from kudo_py.discovery.composition.nodes import needs_body
from kudo_py.discovery.reader import ForbiddenError, Reader
from kudo_py.kube import ApiError, Kind, UnreachableError
from kudo_py.kube.kinds import CRD
from kudo_py.kube.watch import read_one

# Above this many objects, one list of a kind in the namespace is cheaper than a GET for each.
LIST_THRESHOLD = 50
READ_TIMEOUT_SECONDS = 10.0
_REQUESTS_AT_ONCE = 32

T = TypeVar("T")
ReadError = ApiError | ForbiddenError


class QueryCache:
    """Reads objects for one query and caches them.

    A failed read is cached in place of its result, so that the rest of the tree can still be shown.
    """

    def __init__(self, reader: Reader, namespace: str) -> None:
        self._reader = reader
        self._namespace = namespace
        self._requests = asyncio.Semaphore(_REQUESTS_AT_ONCE)
        self._objects: dict[tuple[Kind, str], Json | ReadError | None] = {}
        self._names_by_owner: dict[Kind, dict[str, list[str]] | ReadError] = {}
        self._definitions: dict[Kind, Json | ReadError | None] = {}

    def object(self, kind: Kind, name: str) -> Json | ReadError | None:
        return self._objects[kind, name]

    def names_owned_by(self, kind: Kind, owner_key: str) -> list[str] | ReadError:
        """Return the names of the listed objects of a kind that have this owner key."""
        listed = self._names_by_owner[kind]
        return listed.get(owner_key, []) if isinstance(listed, dict) else listed

    def definition(self, kind: Kind) -> Json | ReadError | None:
        """Return the kind's CRD, or None if no CRD defines it."""
        return self._definitions.get(kind)

    async def roots(self, kind: Kind, name: str) -> list[Json]:
        """Read the named object, or with no name all of the kind. Only this method raises."""
        only_metadata = not needs_body(kind)
        if not name:
            bodies = await self._reader.list(kind, self._namespace, metadata_only=only_metadata)
            self._index(kind, bodies, complete=True)
            return bodies
        body = await self._reader.get(kind, self._namespace, name, metadata_only=only_metadata)
        self._objects[kind, name] = body
        return [body] if body else []

    async def list_once(self, kind: Kind, labels: str, *, most_wanted: bool) -> None:
        """List a kind unless it has been listed. Without `most_wanted`, list only metadata."""
        if kind in self._names_by_owner:
            return
        whole = most_wanted and needs_body(kind)
        read = partial(self._reader.list, labels=labels, metadata_only=not whole, cached=True)
        answer = await self._attempt(kind, partial(read, kind, self._namespace))
        if isinstance(answer, list):
            self._index(kind, answer, complete=whole or not needs_body(kind))
        else:
            self._names_by_owner[kind] = answer

    async def fetch(self, kind: Kind, names: Collection[str]) -> None:
        """Read the named objects that are not cached yet."""

        async def get(name: str) -> None:
            read = partial(self._reader.get, metadata_only=not needs_body(kind))
            self._objects[kind, name] = await self._attempt(
                kind, partial(read, kind, self._namespace, name)
            )

        def unread() -> list[str]:
            return [name for name in names if (kind, name) not in self._objects]

        if kind.namespaced and len(unread()) > LIST_THRESHOLD:
            await self.list_once(kind, "", most_wanted=True)
        await asyncio.gather(*map(get, unread()))

    async def fetch_definitions(self, kinds: Iterable[Kind]) -> None:
        """Read the CRDs of these kinds without checking the caller's rights.

        Only a CRD's annotation and schema are used, and every caller may see those.
        """

        async def get(kind: Kind) -> None:
            read = partial(read_one, self._reader.unchecked, CRD, "", f"{kind.plural}.{kind.group}")
            self._definitions[kind] = await self._attempt(CRD, read)

        unread = set(kinds) - self._definitions.keys()
        await asyncio.gather(*(get(kind) for kind in unread if "." in kind.group))

    def _index(self, kind: Kind, bodies: list[Json], *, complete: bool) -> None:
        names = self._names_by_owner[kind] = defaultdict[str, list[str]](list)
        for body in bodies:
            name = body["metadata"]["name"]
            if complete:
                self._objects.setdefault((kind, name), body)
            for owner_key in owner_keys(body):
                names[owner_key].append(name)

    async def _attempt(self, kind: Kind, read: Callable[[], Awaitable[T]]) -> T | ReadError:
        # An add-on's server, or its conversion webhook, may take a request and never answer.
        timeout = READ_TIMEOUT_SECONDS if "." in kind.group else None
        try:
            async with self._requests, asyncio.timeout(timeout):
                return await read()
        except TimeoutError:
            return UnreachableError(f"{kind.api_version} did not answer in {timeout:g} seconds")
        except (ApiError, ForbiddenError) as error:
            return error
