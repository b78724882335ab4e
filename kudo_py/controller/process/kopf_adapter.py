"""kopf hosts the process: it logs in, watches our own kinds, and handles signals.

Its handlers only file what they are told. The queue, the caches and the finalizer are ours.
"""

import asyncio
import itertools
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import aiohttp
import kopf

from kudo_py.api.base import GROUP, VERSION, Json
from kudo_py.controller.cache.stores import (
    INSTANCES,
    OPERATOR_VERSIONS,
    Instances,
    OperatorVersions,
    key_of,
)
from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime.liveness import Liveness
from kudo_py.engine.base import sharding
from kudo_py.kube.connector import Connector
from kudo_py.kube.credentials import Credentials
from kudo_py.kube.decoding import decode
from kudo_py.kube.watch import version_of

_KOPF = Path(kopf.__file__).parent


def registry_for(manager: Manager, on_instance: Callable[[], None]) -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()
    offered: list[Credentials] = []

    @kopf.on.login(registry=registry, backoff=2)
    async def log_in(**_: Any) -> kopf.AiohttpSession:
        # kopf asks again only when what it had has expired or been refused.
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
    async def file_instance(event: kopf.RawEvent, **_: Any) -> None:
        manager.liveness.saw_version(_file(manager.instances, event))
        on_instance()

    @kopf.on.event(GROUP, VERSION, OPERATOR_VERSIONS.plural, registry=registry)
    async def file_operator_version(event: kopf.RawEvent, **_: Any) -> None:
        _file(manager.operator_versions, event)

    return registry


def _file(store: Instances | OperatorVersions, event: kopf.RawEvent) -> int:
    body: Json = dict(event["object"])
    if event["type"] == "DELETED":
        store.remove(key_of(body), version_of(body))
    else:
        store.put(body)
    # kopf keeps each event for some seconds, and would so hold a whole listing, parsed.
    kept: Any = event["object"]
    kept["spec"] = kept["status"] = {}
    kept["metadata"] = body["metadata"] | {"managedFields": []}
    return version_of(body)


def settings(liveness: Liveness, shard: str) -> kopf.OperatorSettings:
    chosen = kopf.OperatorSettings()
    chosen.posting.enabled = False
    chosen.persistence.diffbase_storage = _NoDiffBase()
    chosen.persistence.progress_storage = _NoProgress()
    chosen.watching.label_selectors[GROUP, VERSION, INSTANCES.plural] = sharding.held_by(shard)
    chosen.networking.error_backoffs = _Patience(liveness)
    chosen.networking.connect_timeout = 10
    chosen.scanning.disabled = True
    chosen.process.ultimate_exiting_timeout = 15
    return chosen


def decode_as_our_client_does() -> None:
    """kopf calls `json.loads`, has no setting for that, and stops if it fails on one object."""
    json._default_decoder = SimpleNamespace(decode=decode)  # type: ignore[attr-defined]


def report_loop_fault(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Stopped in mid-event, kopf leaves nested generators, which object to closing all at once."""
    generator = context.get("asyncgen")
    if generator is None or not Path(generator.ag_code.co_filename).is_relative_to(_KOPF):
        loop.default_exception_handler(context)


@dataclass(frozen=True)
class _Patience:
    """When the pauses between retries run out, kopf stops. An outage must not do that."""

    liveness: Liveness

    def __iter__(self) -> Iterator[float]:
        yield 0.5  # kopf takes this before its first try, and drops the iterator on success.
        with self.liveness.watch_failing():
            yield from itertools.chain((1, 2), itertools.repeat(3))


class _NoDiffBase(kopf.DiffBaseStorage):
    """kopf would otherwise copy and compare the object at every event."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        pass


class _NoProgress(kopf.ProgressStorage):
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
