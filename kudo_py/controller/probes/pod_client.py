"""The requests that a prober makes about its pod."""

import asyncio
import time
from dataclasses import dataclass

from kudo_py.controller.probes.attempt import result_of_refusal
from kudo_py.engine.probes.results import Reason
from kudo_py.errors import KudoError
from kudo_py.kube.execution import Command, Transcript
from kudo_py.kube.kinds import POD
from kudo_py.tasks.cluster import Cluster

_ANSWER_SECONDS = 2


@dataclass(frozen=True)
class PodClient:
    """Reaches one pod, as the tenant."""

    cluster: Cluster
    pod: str

    async def run(self, command: Command, transcript: Transcript) -> int | None:
        return await self.cluster.run(self.pod, command, transcript)

    async def server_latency(self) -> float | None:
        """Return the seconds that the API server takes to read the pod, or None if it is down.

        It must make the same read to start a command.
        """
        started = time.monotonic()
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                await self.cluster.read(POD, self.pod)
        except TimeoutError:
            return None
        except KudoError as error:
            if result_of_refusal(error).reason is Reason.NOT_ASKED:
                return None
        return time.monotonic() - started
