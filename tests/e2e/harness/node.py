"""The stage with a private network: starts a one-node cluster, and runs a command beside it."""

import asyncio
import json
import os
import socket
from functools import partial
from pathlib import Path

from kudo_py.errors import KudoError
from kudo_py.kube import Client, Kind, connect
from kudo_py.sandbox import flags
from kudo_py.sandbox.certificates import Authority
from kudo_py.sandbox.download import KUBERNETES_VERSION
from kudo_py.sandbox.kubeconfig import kubeconfig_text
from kudo_py.sandbox.processes import ProcessGroup
from tests.e2e.harness import images, provisioner, pulls, settings, tools

_NODE = Kind("v1", "Node", "nodes", namespaced=False).path(name=settings.NODE_NAME)
_DEFAULT_ACCOUNT = Kind("v1", "ServiceAccount", "serviceaccounts").path("default", "default")
_API_SERVICE = Kind("v1", "Service", "services").path("default", "kubernetes")
_CHECK_SECONDS = 1


def main(directory: Path, *command: str) -> int:
    print(f"Starting Kubernetes {KUBERNETES_VERSION} in private namespaces")
    tools.activate()
    home = directory / "node"
    _prepare_mounts(home)
    _prepare_network()
    with ProcessGroup(home / "logs") as processes:
        return asyncio.run(Node(home, processes).serve(images.archives(directory), command))


class Node:
    def __init__(self, directory: Path, processes: ProcessGroup) -> None:
        self._directory = directory
        self._processes = processes
        self._authority = Authority(directory / "keys")
        self._signing_key = self._authority.signing_key()
        self._admin = self._authority.client("admin", ["system:masters"])
        self._kubeconfig = self._write(
            "kubeconfig", kubeconfig_text(settings.SERVER, self._authority.certificate, self._admin)
        )

    async def serve(self, archives: list[Path], command: tuple[str, ...]) -> int:
        """The command's exit status. Fails as soon as a part of the cluster does."""
        async with connect(str(self._kubeconfig)) as client:
            await asyncio.gather(self._start_runtime(archives), self._start_control_plane(client))
            await self._start_node(client)
            work = [
                self._run_beside(command),
                self._supervise(),
                provisioner.provide(client, self._directory / "volumes"),
            ]
            tasks = [asyncio.create_task(each) for each in work]
            try:
                return await next(asyncio.as_completed(tasks))
            finally:
                for task in tasks:
                    task.cancel()

    async def _start_runtime(self, archives: list[Path]) -> None:
        (self._directory / "cni").mkdir()
        self._write("cni/pods.conflist", json.dumps(settings.POD_NETWORK))
        self._write("runc", settings.RUNC).chmod(0o700)
        config = self._write("containerd.toml", settings.containerd(self._directory))
        self._start("containerd", {"config": config})
        await self._processes.wait_for("containerd", partial(_exists, settings.CONTAINERD_SOCKET))
        for archive in archives:
            await asyncio.to_thread(tools.run, "ctr", "-n", "k8s.io", "images", "import", archive)

    async def _start_control_plane(self, client: Client) -> None:
        wait_for, trusted = self._processes.wait_for, self._authority.certificate
        self._start("etcd", flags.ETCD)
        await wait_for("etcd", partial(_exists, self._directory / flags.ETCD_SOCKET))
        api_server = settings.api_server(self._authority, self._admin, self._signing_key)
        front_proxy = Authority(self._directory / "front-proxy", "front-proxy")
        self._start("kube-apiserver", {**api_server, **flags.aggregation(front_proxy)})
        await wait_for("kube-apiserver", partial(client.find, _API_SERVICE))
        await pulls.prefer_present_images(client)
        self._start("kube-scheduler", flags.scheduler(self._kubeconfig))
        self._start(
            "kube-controller-manager",
            flags.controller_manager(self._kubeconfig, trusted, self._signing_key),
        )
        await wait_for("kube-controller-manager", partial(client.find, _DEFAULT_ACCOUNT))

    async def _start_node(self, client: Client) -> None:
        async def is_ready() -> bool:
            conditions = (await client.get(_NODE))["status"]["conditions"]
            return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)

        config = json.dumps(settings.kubelet(self._directory, self._authority))
        self._start(
            "kubelet",
            {
                "config": self._write("kubelet.json", config),
                "kubeconfig": self._kubeconfig,
                "root-dir": self._directory / "kubelet",
                "node-ip": settings.NODE_ADDRESS,
            },
        )
        self._start(
            "coredns", {"conf": self._write("Corefile", settings.coredns(self._kubeconfig))}
        )
        await self._processes.wait_for("kubelet", is_ready)
        self._start("kube-proxy", settings.kube_proxy(self._kubeconfig))

    async def _run_beside(self, command: tuple[str, ...]) -> int:
        environment = os.environ | {
            "KUBECONFIG": str(self._kubeconfig),
            "KUBECACHEDIR": str(self._directory / "kubectl-cache"),
            "KUDO_E2E_KUBECONFIG": str(self._kubeconfig),
            "KUDO_E2E_IMAGE": images.CONTROLLER,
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
        environment = {"PATH": os.environ["PATH"], **flags.environment(os.environ)}
        command = flags.command_line(Path(program), options)
        self._processes.start(program, command, directory=self._directory, environment=environment)

    def _write(self, name: str, text: str) -> Path:
        (self._directory / name).write_text(text)
        return self._directory / name


async def _exists(path: Path) -> bool:
    return path.exists()


def _prepare_mounts(directory: Path) -> None:
    # Empty, so that neither the machine's containerd nor its kubelet can be seen or reached.
    for private in map(Path, ("/run", "/var/lib/kubelet", "/var/lib/cni", "/var/log")):
        private.mkdir(exist_ok=True)
        tools.run("mount", "-t", "tmpfs", "tmpfs", private)
    for setting, value in settings.KERNEL.items():
        copy = directory / setting.replace("/", ".")
        copy.write_text(f"{value}\n")
        tools.run("mount", "--bind", copy, f"/proc/sys/{setting}")
    # Volumes must propagate to containers. The link to the machine's mounts is already cut.
    tools.run("mount", "--make-rshared", "/")


def _prepare_network() -> None:
    socket.sethostname(settings.NODE_NAME)
    for change in (
        "link set lo up",
        # Or its address would follow the pods that come and go, and the others would lose it.
        f"link add {settings.BRIDGE} address 02:00:00:00:00:01 up type bridge",
        f"address add {settings.NODE_ADDRESS}/24 dev {settings.BRIDGE}",
        f"route add {settings.SERVICES} dev {settings.BRIDGE}",
    ):
        tools.run("ip", *change.split())
