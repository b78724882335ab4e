"""A control plane, a simulated node and the controller, together."""

import asyncio
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NoReturn, Self

from kudo_py.sandbox.control_plane import ControlPlane
from kudo_py.sandbox.download import KUBERNETES_VERSION, Say, binaries, helm_program, silent
from kudo_py.sandbox.node import SimulatedNode
from kudo_py.sandbox.processes import ProcessGroup, scratch_directory

_CONTROLLER = "controller"
_CONTROLLER_READY = b"Controller is ready"
_CHECK_SECONDS = 0.5


class Sandbox:
    """A cluster that runs plans, in a temporary directory. `say` receives progress lines."""

    def __init__(
        self,
        say: Say | None = None,
        *,
        controller: bool = True,
        node: bool = True,
        api_server_arguments: Sequence[str] = (),
    ) -> None:
        self._say = say or silent
        self._with_controller = controller
        self._with_node = node
        self._api_server_arguments = api_server_arguments

    def __enter__(self) -> Self:
        self.bin = binaries(self._say)
        if self._with_controller:
            helm_program(self._say)
        node = "a simulated node" if self._with_node else "no node"
        self._say(f"Starting Kubernetes {KUBERNETES_VERSION} with {node}")
        with ExitStack() as started:
            directory = started.enter_context(scratch_directory())
            self._control_plane = started.enter_context(
                ControlPlane(directory, api_server_arguments=self._api_server_arguments)
            )
            self.kubeconfig = self._control_plane.kubeconfig
            self.logs = self._control_plane.logs
            if self._with_node:
                self._node = started.enter_context(SimulatedNode(self.kubeconfig))
            self._processes = started.enter_context(ProcessGroup(self.logs))
            self.controller_log = self._processes.log_of(_CONTROLLER)
            if self._with_controller:
                self._say("Starting the controller")
                self._start_controller()
            self._exit = started.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit.close()

    def check(self) -> None:
        """Fail if any part has died, naming the one that the others depend on."""
        self._control_plane.check()
        if self._with_node:
            self._node.check()
        self._processes.check()

    def supervise(self) -> NoReturn:
        """Block until a part dies or a signal's handler raises."""
        while True:
            self.check()
            time.sleep(_CHECK_SECONDS)

    def _start_controller(self) -> None:
        async def is_ready() -> bool:
            self._control_plane.check()
            return _CONTROLLER_READY in self.controller_log.read_bytes()

        self._processes.start(
            _CONTROLLER,
            [sys.executable, "-m", "kudo_py", "controller", "--kubeconfig", str(self.kubeconfig)],
            directory=self._control_plane.directory,  # `-m` would import from the user's.
        )
        asyncio.run(self._processes.wait_for(_CONTROLLER, is_ready))
