"""Listing objects, and watching them for as long as the caller wants."""

import asyncio
import logging
import math
import random
import re
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass
from functools import cached_property, partial
from http import HTTPStatus

from kudo_py.api.base import Json
from kudo_py.errors import KudoError
from kudo_py.kube.client import JSON, Client
from kudo_py.kube.connection import Query
from kudo_py.kube.errors import ApiError
from kudo_py.kube.kinds import Kind

log = logging.getLogger(__name__)

_PAGE = 500
# Parsed, a page can take 25 times its size.
_PAGE_BYTES = 4 * 2**20
# The server sends a bookmark each minute, unless the kind has not changed since it was listed.
# So a longer silence may be a dead connection.
_SILENCE_SECONDS = 90
_FIRST_PAUSE, _MAX_PAUSE_SECONDS = 0.2, 5.0
_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1,application/json"


@dataclass(frozen=True)
class Change:
    """An item of a listing, or an event of a watch."""

    body: Json
    deleted: bool = False
    listed_at: int = 0
    """The version of the listing that this item came from, if any."""


@dataclass(frozen=True)
class Listed:
    """The end of a listing. What existed by `version` and is not in `objects` has been deleted."""

    objects: Mapping[tuple[str, str], str]
    """The UID of each, by namespace and name."""
    version: int

    @cached_property
    def uids(self) -> frozenset[str]:
        return frozenset(self.objects.values())


@dataclass(frozen=True)
class Labels:
    """A label selector, for use in place of a name."""

    selector: str


def key_of(body: Json) -> tuple[str, str]:
    """Return an object's namespace, which is empty for a cluster-scoped one, and its name."""
    return body["metadata"].get("namespace", ""), body["metadata"]["name"]


def version_of(body: Json) -> int:
    """Return the resourceVersion. Those of one kind can be compared as numbers."""
    return int(body["metadata"]["resourceVersion"])


async def follow(
    client: Client,
    kind: Kind,
    namespace: str = "",
    *,
    labels: str = "",
    name: str = "",
    fields: str = "",
    metadata_only: bool = False,
    on_error: Callable[[KudoError], None] | None = None,
) -> AsyncGenerator[Change | Listed, None]:
    """Yield every matching object, then `Listed`, then each change. List again after a gap.

    It retries after any error, unless `on_error` raises.
    """
    path = kind.path(namespace)
    query = _selecting(labels, name, fields)
    accept = _METADATA if metadata_only else JSON
    version = None
    pause = _FIRST_PAUSE
    while True:
        try:
            if version is None:
                objects = {}
                fetch = partial(client.get_if_within, path, accept=accept.format("List"))
                async for page in small_pages(fetch, query):
                    for body in page["items"] or ():
                        objects[key_of(body)] = body["metadata"]["uid"]
                        yield Change(_with_kind(body, kind), listed_at=version_of(page))
                version = version_of(page)
                yield Listed(objects, version)
                del objects, page  # The watch may last for days.
            since = {"watch": "1", "allowWatchBookmarks": "1", "resourceVersion": str(version)}
            events = client.stream(
                path, query | since, silence=_SILENCE_SECONDS, accept=accept.format("")
            )
            async with aclosing(events):
                async for event in events:
                    if event["type"] == "ERROR":
                        raise ApiError.from_status(event["object"])
                    version, pause = version_of(event["object"]), _FIRST_PAUSE
                    if event["type"] != "BOOKMARK":
                        yield Change(_with_kind(event["object"], kind), event["type"] == "DELETED")
        except KudoError as error:
            code = error.code if isinstance(error, ApiError) else None
            if code in (HTTPStatus.GONE, HTTPStatus.NOT_FOUND, HTTPStatus.GATEWAY_TIMEOUT):
                version = None
            if code != HTTPStatus.GONE:
                log.debug("The watch of %s broke: %s", kind.plural, error)
                if on_error:
                    on_error(error)
                pause = max(min(pause * 2, _MAX_PAUSE_SECONDS), getattr(error, "retry_after", 0))
        await asyncio.sleep(pause * random.uniform(1, 1.5))


async def list_all(
    client: Client,
    kind: Kind,
    namespace: str = "",
    *,
    labels: str = "",
    metadata_only: bool = False,
    cached: bool = False,
) -> list[Json]:
    """Return every matching object.

    With `cached` they come from the server's memory, which may be a moment behind. Otherwise it may
    have to read every object of the namespace from etcd, however few the labels select.
    """
    accept = _METADATA.format("List") if metadata_only else JSON
    query = _selecting(labels) | ({"resourceVersion": "0"} if cached else {})
    pages = _pages(client, kind.path(namespace), query, accept)
    return [_with_kind(body, kind) async for page in pages for body in page["items"] or ()]


async def read_one(
    client: Client, kind: Kind, namespace: str, name: str, *, metadata_only: bool = False
) -> Json | None:
    accept = _METADATA.format("") if metadata_only else JSON
    body = await client.find(kind.path(namespace, name), accept=accept)
    return body and _with_kind(body, kind)


async def list_one(
    client: Client, kind: Kind, namespace: str, name: str, *, metadata_only: bool = False
) -> Json | None:
    """Do what `read_one` does, for an account that may list but not get."""
    kind.path(namespace, name)  # It rejects what cannot be a name.
    accept = _METADATA.format("List") if metadata_only else JSON
    async for page in _pages(client, kind.path(namespace), _selecting("", name), accept):
        for body in page["items"] or ():
            if body["metadata"]["name"] == name:  # An aggregated API may ignore the selector.
                return _with_kind(body, kind)
    return None


class Latest:
    """One named object, as a watch last showed it. `changed` is set at each change."""

    def __init__(
        self, client: Client, kind: Kind, namespace: str, name: str, changed: asyncio.Event
    ) -> None:
        self.body: Json | None = None
        self.known = False
        self.complaint = ""
        """Why the watch broke, if it has shown nothing since."""
        self._subject = f"{kind.name} {name}"
        self._changed = changed
        self._follow = partial(follow, client, kind, namespace, name=name)

    async def follow_forever(self, on_error: Callable[[KudoError], None] | None = None) -> None:
        def complain(error: KudoError) -> None:
            self.complaint = f"Cannot watch {self._subject}: {error}"
            log.warning("%s", self.complaint)
            if on_error:
                on_error(error)

        async for event in self._follow(on_error=complain):
            if isinstance(event, Change):
                self.body = None if event.deleted else event.body
            elif not event.objects:
                self.body = None
            self.known, self.complaint = True, ""
            self._changed.set()


def _selecting(labels: str, name: str = "", fields: str = "") -> dict[str, str]:
    escaped = re.sub(r"[\\,=]", r"\\\g<0>", name)
    fields = ",".join(filter(None, (name and f"metadata.name={escaped}", fields)))
    selectors = {"labelSelector": labels, "fieldSelector": fields}
    return {key: value for key, value in selectors.items() if value}


async def _pages(client: Client, path: str, query: Query, accept: str) -> AsyncIterator[Json]:
    position = {"limit": str(_PAGE)}
    while True:
        page = await client.get(path, {**query, **position}, accept=accept)
        yield page
        if not page["metadata"].get("continue"):
            return
        position["continue"] = page["metadata"]["continue"]


async def small_pages(
    fetch: Callable[[Query, float], Awaitable[Json | None]], query: Query
) -> AsyncIterator[Json]:
    """Yield the pages of a list, with fewer items where they are large.

    `fetch` returns None for a page that is longer than the given number of bytes.
    """
    limit, position = _PAGE, dict[str, str]()
    while True:
        size = _PAGE_BYTES if limit > 1 else math.inf
        page = await fetch({**query, **position, "limit": str(limit)}, size)
        if page is None:
            limit = max(limit // 4, 1)
            continue
        yield page
        if not page["metadata"].get("continue"):
            return
        limit, position = min(limit * 2, _PAGE), {"continue": page["metadata"]["continue"]}


def _with_kind(body: Json, kind: Kind) -> Json:
    """Set `apiVersion` and `kind`, which list items and metadata-only objects lack."""
    body["apiVersion"], body["kind"] = kind.api_version, kind.name
    return body
