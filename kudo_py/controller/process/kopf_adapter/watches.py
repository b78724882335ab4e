"""Feeds the stores from kopf's watches, and makes up for what those lack.

kopf has no hook for any of this, so `patch_kopf` replaces three names in its private modules:

- After a gap it lists again, but does not report what is no longer there. Its pages have a fixed
  number of items, however large those are.
- Any error in mid-stream but 410 stops the process, as does a listing whose next page has expired.
- So does one event that nests too deeply for `json.loads`.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Container, Mapping
from http import HTTPStatus
from types import SimpleNamespace
from typing import Any

from kopf._cogs.clients import api, errors, fetching, watching

from kudo_py.api.base import Json
from kudo_py.controller.cache.informer import Store
from kudo_py.controller.runtime.queue import Key
from kudo_py.decoding import decode
from kudo_py.kube.client import read_if_within
from kudo_py.kube.connection import Query
from kudo_py.kube.watch import key_of, small_pages, version_of

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 1
_continuous_watch = watching.continuous_watch


class Feed:
    """Applies the events of one kopf watch to a store.

    kopf receives events in order, but handles each object's in a task of its own. So the store is
    told how far it is synced only when every event received so far has been handled.
    """

    def __init__(self, store: Store[Any]) -> None:
        self._store = store
        self._unhandled: dict[str, int] = {}
        """The latest version of each object that has an event on its way to `handle`, by UID."""
        self._received_up_to = self._listing_version = 0

    def on_page(self, version: int) -> None:
        """Record the version of the listing whose items are about to be received."""
        if version < self._received_up_to:  # Only a restore of etcd takes versions back.
            self._store.rewind(version)
            self._received_up_to = version
        self._listing_version = version

    def on_listed(self, keys: Container[Key]) -> None:
        """Remove the objects that the listing lacked."""
        self._store.remove_missing(keys, self._listing_version)
        self._received_up_to = self._listing_version
        self._advance()

    def on_received(self, event: Json) -> None:
        """Record an event as it leaves the watch, before kopf queues it."""
        body = event["object"]
        if event["type"] is None:  # An item of a listing. Those come in any order.
            event["listedAt"] = self._listing_version
        else:
            self._received_up_to = version_of(body)
        if event["type"] == "BOOKMARK":  # No handler gets these.
            self._advance()
        else:
            self._unhandled[body["metadata"]["uid"]] = version_of(body)

    def handle(self, event: Json) -> None:
        """Apply an event from kopf's handler. If this raises, it stays unhandled."""
        body = dict(event["object"])
        uid, version = body["metadata"]["uid"], version_of(body)
        if event["type"] == "DELETED":
            self._store.remove(key_of(body), version)
        else:
            self._store.put(body, event.get("listedAt", 0))
        # kopf keeps each event for some seconds, and would so hold a whole listing, parsed.
        kept = event["object"]
        kept["spec"] = kept["status"] = {}
        kept["metadata"] = body["metadata"] | {"managedFields": []}
        if self._unhandled.get(uid) == version:
            del self._unhandled[uid]
        self._advance()

    def _advance(self) -> None:
        if not self._unhandled:
            self._unhandled.clear()  # This frees the space that a listing took.
            self._store.advance(self._received_up_to)


def patch_kopf(feeds: Mapping[str, Feed]) -> None:
    """Route kopf's listing, watching and decoding through this module. `feeds` are by plural."""

    async def list_objects(**request: Any) -> AsyncIterator[Any]:
        feed, keys = feeds[request["resource"].plural], set[Key]()
        async for page in _pages(**request):
            keys.update(map(key_of, page["items"]))
            feed.on_page(version_of(page))
            yield page["items"], page["metadata"]["resourceVersion"]
        feed.on_listed(keys)

    async def watch_until_broken(**request: Any) -> AsyncIterator[Any]:
        """Yield a watch's events until it breaks. When this returns, kopf lists again."""
        plural = request["resource"].plural
        try:
            async for event in _continuous_watch(**request):
                if not isinstance(event, watching.Bookmark):
                    feeds[plural].on_received(event)  # type: ignore[arg-type]
                yield event
        except (watching.WatchingError, errors.APIError) as error:
            if isinstance(error, errors.APIError) and error.status != HTTPStatus.GONE:
                raise
            log.warning("The watch of %s broke, and starts anew: %s", plural, error)
            await asyncio.sleep(_PAUSE_SECONDS)

    fetching.fetch_objs, watching.continuous_watch = list_objects, watch_until_broken
    # Only that module's own name for `json`, which it uses only to decode a watch's events.
    api.json = SimpleNamespace(loads=decode)  # type: ignore[attr-defined, assignment]


def _pages(*, settings: Any, resource: Any, namespace: Any, logger: Any) -> AsyncIterator[Json]:
    """Return the pages of a listing. It asks through kopf, which waits out an outage."""

    async def fetch(query: Query, size: float) -> Json | None:
        url = resource.get_url(namespace=namespace, params=query)
        async with await api.request("get", url, settings=settings, logger=logger) as response:
            return await read_if_within(response, size)

    labels = ",".join(settings.watching.label_selectors.collect(resource))
    return small_pages(fetch, {"labelSelector": labels} if labels else {})
