"""The stage with a private network: starts a three-node cluster, and runs a command beside it."""

import asyncio
import os
from functools import partial
from pathlib import Path

from kudo_py.errors import KudoError
from kudo_py.kube import Client, Kind, connect
from kudo_py.sandbox import flags
from kudo_py.sandbox.certificates import Authority
from kudo_py.sandbox.download import KUBERNETES_VERSION
from kudo_py.sandbox.kubeconfig import kubeconfig_text
from kudo_py.sandbox.processes import ProcessGroup
from tests.e2e.harness import (
    firewall,
    images,
    provisioner,
    pulls,
    settings,
    store,
    switchboard,
    tools,
)
from tests.e2e.harness.node import Node

_DEFAULT_ACCOUNT = Kind("v1", "ServiceAccount", "serviceaccounts").path("default", "default")
_API_SERVICE = Kind("v1", "Service", "services").path("default", "kubernetes")
_CHECK_SECONDS = 1


def main(directory: Path, *command: str) -> int:
    print(f"Starting Kubernetes {KUBERNETES_VERSION} in private namespaces")
    tools.activate()
    home = directory / "cluster"
    # Empty, so that none of the machine's services can be seen or reached.
    tools.run("mount", "-t", "tmpfs", "tmpfs", "/run")
    _prepare_network()
    provisioner.prepare(home / "volumes")
    for node in settings.NODES:
        (home / node.name).mkdir()
        store.clone(directory, home / node.name / "containerd")
    with ProcessGroup(home / "logs") as processes:
        return asyncio.run(Cluster(home, processes).serve(command))


class Cluster:
    def __init__(self, directory: Path, processes: ProcessGroup) -> None:
        self._directory = directory
        self._processes = processes
        self._authority = authority = Authority(directory / "keys")
        self._signing_key = authority.signing_key()
        self._admin = admin = authority.client("admin", ["system:masters"])
        self._kubeconfig = self._write(
            "kubeconfig", kubeconfig_text(settings.SERVER, authority.certificate, admin)
        )
        for_nodes = self._write("nodes.kubeconfig", settings.nodes_kubeconfig(authority, admin))
        self._nodes = [
            Node(place, directory / place.name, processes, authority, for_nodes)
            for place in settings.NODES
        ]

    async def serve(self, command: tuple[str, ...]) -> int:
        """The command's exit status. Fails as soon as a part of the cluster does."""
        async with connect(str(self._kubeconfig)) as client:
            await self._start_control_plane(client)
            await asyncio.gather(*(node.switch_on() for node in self._nodes))
            await asyncio.gather(*(node.wait_ready(client) for node in self._nodes))
            async with await switchboard.serve(self._directory / "switchboard", self._nodes):
                work = [
                    self._run_beside(command),
                    self._supervise(),
                    provisioner.provide(client, self._directory / "volumes"),
                    firewall.enforce(client, self._nodes),
                ]
                tasks = [asyncio.create_task(each) for each in work]
                try:
                    return await next(asyncio.as_completed(tasks))
                finally:
                    for task in tasks:
                        task.cancel()

    async def _start_control_plane(self, client: Client) -> None:
        wait_for = self._processes.wait_for
        self._start("etcd", flags.ETCD)
        socket = self._directory / flags.ETCD_SOCKET
        await wait_for("etcd", partial(asyncio.to_thread, socket.exists))
        api_server = settings.api_server(self._authority, self._admin, self._signing_key)
        front_proxy = Authority(self._directory / "front-proxy", "front-proxy")
        self._start("kube-apiserver", {**api_server, **flags.aggregation(front_proxy)})
        await wait_for("kube-apiserver", partial(client.find, _API_SERVICE))
        await pulls.prefer_present_images(client)
        self._start("kube-scheduler", flags.scheduler(self._kubeconfig))
        self._start(
            "kube-controller-manager",
            settings.controller_manager(self._kubeconfig, self._authority, self._signing_key),
        )
        self._start(
            "coredns", {"conf": self._write("Corefile", settings.coredns(self._kubeconfig))}
        )
        await wait_for("kube-controller-manager", partial(client.find, _DEFAULT_ACCOUNT))

    async def _run_beside(self, command: tuple[str, ...]) -> int:
        environment = os.environ | {
            "KUBECONFIG": str(self._kubeconfig),
            "KUBECACHEDIR": str(self._directory / "kubectl-cache"),
            "KUDO_E2E_KUBECONFIG": str(self._kubeconfig),
            "KUDO_E2E_IMAGE": images.CONTROLLER,
            switchboard.VARIABLE: str(self._directory / "switchboard"),
        }
        try:
            process = await asyncio.create_subprocess_exec(*command, env=environment)
        except OSError as error:
            raise KudoError(f"Cannot run {command[0]}: {error.strerror}.") from error
        return await process.wait()

    async def _supervise(self) -> None:
        while True:
            self._processes.check()
            await asyncio.sleep(_CHECK_SECONDS)

    def _start(self, program: str, options: flags.Flags) -> None:
        command = flags.command_line(Path(program), options)
        self._processes.start(
            program, command, directory=self._directory, environment=settings.environment()
        )

    def _write(self, name: str, text: str) -> Path:
        (self._directory / name).write_text(text)
        return self._directory / name


def _prepare_network() -> None:
    for change in (
        "link set lo up",
        # Or its address would follow the nodes that come and go, and the others would lose it.
        f"link add {settings.LAN} address 02:00:00:00:00:01 up type bridge",
        f"address add {settings.CONTROL_PLANE}/24 dev {settings.LAN}",
        *(f"route add {node.pods} via {node.address}" for node in settings.NODES),
    ):
        tools.run("ip", *change.split())
