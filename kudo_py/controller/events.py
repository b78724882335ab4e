"""Posting events. They are for people, so no run waits for one or fails over one."""

import asyncio
import logging
import time

from kudo_py.api.base import API_VERSION, Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.controller import logs
from kudo_py.controller.clock import now
from kudo_py.engine import times
from kudo_py.engine.events import Event
from kudo_py.engine.limits import clipped
from kudo_py.errors import KudoError
from kudo_py.kube import Client
from kudo_py.kube.kinds import EVENT

log = logging.getLogger(__name__)

_SOURCE = "instance-controller"
_BACKLOG = 20_000


class Recorder:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._backlog: asyncio.Queue[tuple[str, Json]] = asyncio.Queue(_BACKLOG)

    def record(
        self,
        subject: Metadata,
        event: Event,
        kind: str = Instance.KIND,
        api_version: str = API_VERSION,
    ) -> None:
        level = logging.WARNING if event.warning else logging.INFO
        log.log(level, "%s", event.message, extra=logs.about(event.run) if event.run else None)
        if not self._backlog.full():
            self._backlog.put_nowait(
                (subject.namespace, _manifest(subject, event, kind, api_version))
            )

    async def post_forever(self) -> None:
        while True:
            namespace, manifest = await self._backlog.get()
            try:
                await self._client.create(EVENT.path(namespace), manifest)
            except KudoError as error:
                log.debug("An event in %s is lost: %s", namespace, error)
            self._backlog.task_done()

    async def drained(self) -> None:
        await self._backlog.join()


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
