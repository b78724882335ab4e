"""Posting events. They are for people, so no run waits for one or fails over one."""

import asyncio
import json
import logging
import time
from collections import deque

from kudo_py.api.base import API_VERSION, Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.controller.runtime import logs
from kudo_py.controller.runtime.clock import now
from kudo_py.engine.base import times
from kudo_py.engine.base.limits import clipped
from kudo_py.engine.status.events import Event
from kudo_py.errors import KudoError
from kudo_py.kube import Client
from kudo_py.kube.kinds import EVENT

log = logging.getLogger(__name__)

_SOURCE = "instance-controller"
_MAX_BACKLOG = 20_000
_ALWAYS_KEPT = 20
"""The events of each namespace that are queued however long the backlog is."""
_SLOW_POST_SECONDS = 1


class Recorder:
    """Posts events, one at a time for each namespace, so that runs get the API server first."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._pending: dict[str, deque[str]] = {}
        """The events to post, by namespace, as JSON to take little memory."""
        self._namespaces: asyncio.Queue[str] = asyncio.Queue()
        self._backlog = 0

    def record(
        self,
        subject: Metadata,
        event: Event,
        kind: str = Instance.KIND,
        api_version: str = API_VERSION,
    ) -> None:
        """Log the event, and queue it to be posted."""
        level = logging.WARNING if event.warning else logging.INFO
        log.log(level, "%s", event.message, extra=logs.about(event.run) if event.run else None)
        has_its_share = len(self._pending.get(subject.namespace, ())) >= _ALWAYS_KEPT
        if self._backlog >= _MAX_BACKLOG and has_its_share:
            return
        if subject.namespace not in self._pending:
            self._pending[subject.namespace] = deque()
            self._namespaces.put_nowait(subject.namespace)
        self._pending[subject.namespace].append(
            json.dumps(_manifest(subject, event, kind, api_version))
        )
        self._backlog += 1

    async def post_forever(self) -> None:
        """Post queued events. A slow post, as under a webhook, holds up only its own namespace."""
        async with asyncio.TaskGroup() as posts:
            while True:
                post = posts.create_task(self._post(await self._namespaces.get()))
                await asyncio.wait([post], timeout=_SLOW_POST_SECONDS)

    async def _post(self, namespace: str) -> None:
        pending = self._pending[namespace]
        try:
            await self._client.create(EVENT.path(namespace), json.loads(pending.popleft()))
        except KudoError as error:
            log.debug("An event in %s is lost: %s", namespace, error)
        self._backlog -= 1
        if pending:
            self._namespaces.put_nowait(namespace)
        else:
            del self._pending[namespace]
        self._namespaces.task_done()

    async def drained(self) -> None:
        """Wait until no event is queued."""
        await self._namespaces.join()


def _manifest(subject: Metadata, event: Event, kind: str, api_version: str) -> Json:
    moment = times.format_time(now())
    return {
        # Named by the time, so that events of the same second are listed in order.
        "metadata": {"name": f"{subject.name[:200].rstrip('-.')}.{time.time_ns():x}"},
        "involvedObject": {
            "apiVersion": api_version,
            "kind": kind,
            "namespace": subject.namespace,
            "name": subject.name,
            "uid": subject.uid,
        },
        "type": "Warning" if event.warning else "Normal",
        "reason": event.reason,
        "message": clipped(event.message),
        "source": {"component": _SOURCE},
        "firstTimestamp": moment,
        "lastTimestamp": moment,
        "count": 1,
    }
