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
"""Of each namespace, however long the backlog that others have made."""
_PATIENCE_SECONDS = 1


class Recorder:
    """A namespace's events go one at a time, so in a burst the runs get the API server first."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._lines: dict[str, deque[str]] = {}
        """By namespace, and as JSON to take little memory."""
        self._turns: asyncio.Queue[str] = asyncio.Queue()
        self._backlog = 0

    def record(
        self,
        subject: Metadata,
        event: Event,
        kind: str = Instance.KIND,
        api_version: str = API_VERSION,
    ) -> None:
        level = logging.WARNING if event.warning else logging.INFO
        log.log(level, "%s", event.message, extra=logs.about(event.run) if event.run else None)
        has_its_share = len(self._lines.get(subject.namespace, ())) >= _ALWAYS_KEPT
        if self._backlog >= _MAX_BACKLOG and has_its_share:
            return
        if subject.namespace not in self._lines:
            self._lines[subject.namespace] = deque()
            self._turns.put_nowait(subject.namespace)
        self._lines[subject.namespace].append(
            json.dumps(_manifest(subject, event, kind, api_version))
        )
        self._backlog += 1

    async def post_forever(self) -> None:
        """A post that is slow, as under a webhook, holds up only its own namespace."""
        async with asyncio.TaskGroup() as posts:
            while True:
                post = posts.create_task(self._post(await self._turns.get()))
                await asyncio.wait([post], timeout=_PATIENCE_SECONDS)

    async def _post(self, namespace: str) -> None:
        line = self._lines[namespace]
        try:
            await self._client.create(EVENT.path(namespace), json.loads(line.popleft()))
        except KudoError as error:
            log.debug("An event in %s is lost: %s", namespace, error)
        self._backlog -= 1
        if line:
            self._turns.put_nowait(namespace)
        else:
            del self._lines[namespace]
        self._turns.task_done()

    async def drained(self) -> None:
        await self._turns.join()


def _manifest(subject: Metadata, event: Event, kind: str, api_version: str) -> Json:
    moment = times.stamp(now())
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
