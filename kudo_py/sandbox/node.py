"""The simulated node, on a thread of its own."""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Self

from aiohttp.typedefs import Handler

from kudo_py.errors import KudoError
from kudo_py.kube import connect
from kudo_py.sandbox import streams
from kudo_py.sandbox.kubelet import Kubelet
from kudo_py.sandbox.scripts import reports
from kudo_py.sandbox.scripts.state import NodeState


class SimulatedNode:
    """A node that runs no containers, and reports its pods as if it did."""

    def __init__(self, kubeconfig: Path, execute: Handler = streams.pretend_to_execute) -> None:
        self._execute = execute
        self._kubeconfig = kubeconfig

    def __enter__(self) -> Self:
        self._registered: Future[None] = Future()
        self._stopping: Future[None] = Future()
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, name="simulated-node", daemon=True)
        self._thread.start()
        try:
            self._registered.result()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.cancel()
        self._thread.join()

    def check(self) -> None:
        """Fail if the node has stopped working."""
        if self._failure:
            raise KudoError(f"The simulated node stopped: {self._failure!r}") from self._failure

    def _run(self) -> None:
        try:
            asyncio.run(self._serve_until_stopped())
        except Exception as error:
            self._failure = error
            if self._registered.done():
                raise
            self._registered.set_exception(error)

    async def _serve_until_stopped(self) -> None:
        serving = asyncio.create_task(self._serve())
        asyncio.wrap_future(self._stopping).add_done_callback(lambda _: serving.cancel())
        with suppress(asyncio.CancelledError):
            await serving

    async def _serve(self) -> None:
        commands = NodeState()
        async with connect(str(self._kubeconfig), agent="kudo-simulated-node") as client:
            authorities = b"".join(client.credentials.tls.get_ca_certs(binary_form=True))
            async with (
                streams.serving(self._execute, commands, authorities) as port,
                reports.serving(commands) as annotations,
            ):
                kubelet = Kubelet(client, port, annotations, commands)
                await kubelet.register()
                self._registered.set_result(None)
                await kubelet.run()
