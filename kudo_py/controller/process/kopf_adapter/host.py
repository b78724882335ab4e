"""Running kopf: its handlers and its settings."""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
import kopf

from kudo_py.api import well_known
from kudo_py.api.base import GROUP, VERSION
from kudo_py.controller.cache.stores import INSTANCES, OPERATOR_VERSIONS
from kudo_py.controller.manager import Manager
from kudo_py.controller.process.kopf_adapter.watches import Feed, patch_kopf
from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.engine.base import sharding
from kudo_py.errors import KudoError
from kudo_py.kube.connector import Connector
from kudo_py.kube.credentials import Credentials
from kudo_py.kube.watch import version_of

log = logging.getLogger(__name__)

_KOPF = Path(kopf.__file__).parent


async def run(
    manager: Manager, stopping: asyncio.Event, on_stop: Callable[[], Awaitable[None]]
) -> None:
    """Watch until `stopping` is set or a signal arrives, and then await `on_stop`."""
    asyncio.get_running_loop().set_exception_handler(_handle_loop_exception)
    instances, versions = (
        Feed(manager.caches.instances.store),
        Feed(manager.caches.operator_versions.store),
    )
    patch_kopf({INSTANCES.plural: instances, OPERATOR_VERSIONS.plural: versions})
    namespace = manager.tenancy.namespace
    try:
        await kopf.operator(
            registry=_registry(manager, instances, versions, on_stop),
            settings=settings(manager.liveness, manager.shard),
            clusterwide=not namespace,
            namespaces=[namespace] if namespace else [],
            standalone=True,
            # Or kopf looks up the user's name, and a container's user may have none.
            identity=well_known.FIELD_MANAGER,  # type: ignore[arg-type]
            stop_flag=stopping,
        )
    except Exception as error:
        raise KudoError(f"The watch of Instances has stopped: {error!r}") from error


def _registry(
    manager: Manager, instances: Feed, versions: Feed, on_stop: Callable[[], Awaitable[None]]
) -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()
    offered: list[Credentials] = []

    @kopf.on.login(registry=registry, backoff=2)
    async def log_in(**_: Any) -> kopf.AiohttpSession:
        # kopf asks again only when what it had has expired or been rejected.
        credentials = (
            await manager.client.renew(offered.pop()) if offered else manager.client.credentials
        )
        offered.append(credentials)
        session = aiohttp.ClientSession(  # kopf closes it.
            connector=Connector(limit=0, ssl=credentials.tls),
            headers=credentials.headers({}),
            proxy=credentials.proxy,
        )
        return kopf.AiohttpSession(
            server=credentials.server, expiration=credentials.expires, aiohttp_session=session
        )

    # A handler must return None, or kopf would write the result into the object's status.
    @kopf.on.event(GROUP, VERSION, INSTANCES.plural, registry=registry)
    async def on_instance(event: Any, **_: Any) -> None:
        instances.handle(event)
        manager.liveness.saw_version(version_of(event["object"]))

    @kopf.on.event(GROUP, VERSION, OPERATOR_VERSIONS.plural, registry=registry)
    async def on_operator_version(event: Any, **_: Any) -> None:
        versions.handle(event)

    @kopf.on.startup(registry=registry)
    async def announce(**_: Any) -> None:
        log.info("Controller is ready, for the cluster at %s", manager.client.credentials.server)

    @kopf.on.cleanup(registry=registry)
    async def clean_up(**_: Any) -> None:
        await on_stop()

    return registry


def settings(liveness: Liveness, shard: str) -> kopf.OperatorSettings:
    """Return settings that turn off everything of kopf's but its watches."""
    chosen = kopf.OperatorSettings()
    chosen.posting.enabled = False
    chosen.persistence.diffbase_storage = _NoDiffBase()
    chosen.persistence.progress_storage = _NoProgress()
    chosen.watching.label_selectors[GROUP, VERSION, INSTANCES.plural] = sharding.holder_selector(
        shard
    )
    chosen.networking.error_backoffs = _EndlessBackoff(liveness)
    chosen.networking.connect_timeout = 10
    chosen.scanning.disabled = True
    chosen.process.ultimate_exiting_timeout = 15
    return chosen


def _handle_loop_exception(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Ignore the errors of kopf's nested generators, which fail when all are closed at once."""
    generator = context.get("asyncgen")
    if generator is None or not Path(generator.ag_code.co_filename).is_relative_to(_KOPF):
        loop.default_exception_handler(context)


@dataclass(frozen=True)
class _EndlessBackoff:
    """The pauses between retries. kopf stops when they run out, which no outage may cause."""

    liveness: Liveness

    def __iter__(self) -> Iterator[float]:
        yield 0.5  # kopf takes this before its first try, and drops the iterator on success.
        with self.liveness.watch_failing():
            yield from itertools.chain((1, 2), itertools.repeat(3))


class _NoDiffBase(kopf.DiffBaseStorage):
    """Stores nothing. kopf would otherwise copy and compare the object at every event."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        pass


class _NoProgress(kopf.ProgressStorage):
    """Stores nothing, since no handler has progress to record."""

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        pass

    def purge(self, **_: Any) -> None:
        pass

    def touch(self, **_: Any) -> None:
        pass

    def clear(self, *, essence: kopf.BodyEssence) -> kopf.BodyEssence:
        return essence
