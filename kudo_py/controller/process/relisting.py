"""What kopf's watches leave undone after a gap. It has no hook for either, so it is wrapped.

It lists again, and tells nobody of what is no longer there. And any error in mid-stream but 410
stops the process, as does a listing whose next page has expired. Its pages have a fixed number
of items, however large those are.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from http import HTTPStatus
from typing import Any

from kopf._cogs.clients import api, errors, fetching, watching

from kudo_py.api.base import Json
from kudo_py.controller.cache.stores import (
    INSTANCES,
    OPERATOR_VERSIONS,
    Instances,
    OperatorVersions,
    key_of,
)
from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime.queue import Key
from kudo_py.kube.client import read_if_within
from kudo_py.kube.connection import Query
from kudo_py.kube.watch import small_pages

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 1
_continuous_watch = watching.continuous_watch


def mend_gaps(manager: Manager, on_removal: Callable[[], None]) -> None:
    stores: dict[str, Instances | OperatorVersions] = {
        INSTANCES.plural: manager.instances,
        OPERATOR_VERSIONS.plural: manager.operator_versions,
    }

    async def list_and_sweep(**request: Any) -> AsyncIterator[Any]:
        listed: set[Key] = set()
        async for bodies, version in _list(**request):
            listed.update(map(key_of, bodies))
            yield bodies, version
        store = stores[request["resource"].plural]
        for key in set(store) - listed:
            store.remove(key, int(version))
            on_removal()

    fetching.fetch_objs, watching.continuous_watch = list_and_sweep, _watch_until_broken


async def _list(
    *, settings: Any, resource: Any, namespace: Any, logger: Any
) -> AsyncIterator[tuple[list[Json], str]]:
    """Each page's objects and version. It asks through kopf, which waits out an outage."""

    async def fetch(query: Query, size: float) -> Json | None:
        url = resource.get_url(namespace=namespace, params=query)
        async with await api.request("get", url, settings=settings, logger=logger) as response:
            return await read_if_within(response, size)

    labels = ",".join(settings.watching.label_selectors.collect(resource))
    async for page in small_pages(fetch, {"labelSelector": labels} if labels else {}):
        yield page["items"], page["metadata"]["resourceVersion"]


async def _watch_until_broken(**request: Any) -> AsyncIterator[Any]:
    """When this returns, kopf lists again."""
    try:
        async for event in _continuous_watch(**request):
            yield event
    except (watching.WatchingError, errors.APIError) as error:
        if isinstance(error, errors.APIError) and error.status != HTTPStatus.GONE:
            raise
        log.warning("The watch of %s broke, and starts anew: %s", request["resource"].plural, error)
        await asyncio.sleep(_PAUSE_SECONDS)
