"""One node. Like a machine, it has its own network, mounts, processes, name and disk."""

import asyncio
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from kudo_py.api.base import Json
from kudo_py.kube import Client, Kind
from kudo_py.sandbox import flags
from kudo_py.sandbox.certificates import Authority
from kudo_py.sandbox.processes import ProcessGroup
from tests.e2e.harness import settings, tools
from tests.e2e.harness.settings import CONTROL_PLANE

_NODE = Kind("v1", "Node", "nodes", namespaced=False)
# As a slave, it sees the volumes that are mounted later, and none of its own mounts gets out.
_UNSHARE = "unshare --kill-child --net --uts --pid --mount-proc --propagation=slave"
# Process 1 has to reap orphans, and a waiting shell does.
_INIT = f"echo $$ > pid.new && exec {_UNSHARE} sh -c 'mv pid.new pid; sleep infinity; exit'"
# A kubelet exits while containerd loads what it had before a restart, and systemd would retry.
_RETRY = ("sh", "-c", 'for _ in 1 2 3 4 5; do "$@"; sleep 1; done; exit 1', "sh")
_PROGRAMS = ("kube-proxy", "kubelet", "containerd", "init")

# What to drop, given the field that holds the other side's address. DNS is the control plane's too,
# but in most clusters it is a pod, so it stays within reach.
_CUTS = {
    "everything": "",
    "peers": f"ip {{0}} != {CONTROL_PLANE}",
    "api-server": f"ip {{0}} {CONTROL_PLANE} th sport != 53 th dport != 53",
}


def is_ready(node: Json) -> bool:
    """Whether it takes pods: Kubernetes lifts its taints a moment after it reports Ready."""
    conditions = {each["type"]: each["status"] for each in node["status"]["conditions"]}
    return conditions["Ready"] == "True" and not node["spec"].get("taints")


class Node:
    def __init__(
        self,
        place: settings.Place,
        directory: Path,
        processes: ProcessGroup,
        authority: Authority,
        kubeconfig: Path,
    ) -> None:
        self.name = place.name
        self._place = place
        self._directory = directory
        self._processes = processes
        self._kubeconfig = kubeconfig
        self._pid = ""  # Of the process that holds its namespaces, while it is on.
        self._tables: dict[str, str] = {}
        (directory / "cni").mkdir()
        self._write("cni/pods.conflist", json.dumps(settings.pod_network(place)))
        self._write("runc", settings.RUNC).chmod(0o700)
        self._write("containerd.toml", settings.containerd(directory))
        self._write("kubelet.json", json.dumps(settings.kubelet(place, directory, authority)))

    async def switch_on(self) -> None:
        pid, place = self._directory / "pid", self._place
        self._processes.start(f"{self.name}-init", ["sh", "-c", _INIT], directory=self._directory)
        await self._wait_for("init", pid)
        self._pid = pid.read_text().strip()
        pid.unlink()
        self._prepare_mounts()
        self._prepare_network()
        self._start("containerd", {"config": self._directory / "containerd.toml"})
        await self._wait_for(
            "containerd", Path(f"/proc/{self._pid}/root{settings.CONTAINERD_SOCKET}")
        )
        self._start(
            "kubelet",
            {
                "config": self._directory / "kubelet.json",
                "kubeconfig": self._kubeconfig,
                "root-dir": self._directory / "kubelet",
                "node-ip": place.address,
                "node-labels": f"topology.kubernetes.io/zone={place.zone}",
            },
            _RETRY,
        )
        self._start("kube-proxy", settings.kube_proxy(self._kubeconfig))

    async def wait_ready(self, client: Client) -> None:
        async def check() -> bool:
            return is_ready(await client.get(_NODE.path(name=self.name)))

        await self._processes.wait_for(f"{self.name}-kubelet", check)

    async def switch_off(self) -> None:
        """The cable goes first, or the kernel would tell peers that their connections ended."""
        tools.run("ip", "link", "delete", self.name)
        for program in _PROGRAMS:
            self._processes.kill(f"{self.name}-{program}")
        self._pid = ""

    async def cut_off(self, what: str) -> None:
        """Packets vanish, with no error to their senders."""
        self.set_table(
            "cut",
            f"""
            chain in {{
              type filter hook prerouting priority raw
              iifname eth0 {_CUTS[what].format("saddr")} drop
            }}
            chain out {{
              type filter hook postrouting priority filter
              oifname eth0 {_CUTS[what].format("daddr")} drop
            }}
            """,
        )

    async def reconnect(self) -> None:
        self.set_table("cut", "")

    def set_table(self, name: str, chains: str) -> None:
        """Replaces one of its nftables tables in a single step. It outlasts a restart."""
        self._tables[name] = chains
        if self._pid:
            rules = f"table ip {name}\ndelete table ip {name}\ntable ip {name} {{\n{chains}\n}}\n"
            self._run("nft", "--file", self._write("rules.nft", rules))

    def _prepare_mounts(self) -> None:
        # So that neither the machine's containerd nor its kubelet can be seen or reached.
        self._run("mount", "-t", "tmpfs", "tmpfs", "/run")
        for private in map(Path, ("/var/lib/kubelet", "/var/lib/cni", "/var/log")):
            own = self._directory / private.relative_to("/")
            for folder in (private, own):
                folder.mkdir(parents=True, exist_ok=True)
            self._run("mount", "--bind", own, private)
        for setting, value in settings.KERNEL.items():
            copy = self._write(setting.replace("/", "."), f"{value}\n")
            self._run("mount", "--bind", copy, f"/proc/sys/{setting}")
        self._run("mount", "--make-rshared", "/")  # Volumes must propagate to containers.

    def _prepare_network(self) -> None:
        place = self._place
        peer = f"peer name eth0 address {place.mac_address} netns {self._pid}"
        tools.run("ip", *f"link add {self.name} master {settings.LAN} up type veth {peer}".split())
        for name, chains in self._tables.items():
            self.set_table(name, chains)
        for change in (
            "link set lo up",
            "link set eth0 up",
            f"address add {place.address}/24 dev eth0",
            # Or its address would follow the pods that come and go, and the others would lose it.
            f"link add {settings.POD_BRIDGE} address 02:00:00:00:01:01 up type bridge",
            f"route add default via {CONTROL_PLANE}",
            *(f"route add {n.pods} via {n.address}" for n in settings.NODES if n != place),
        ):
            self._run("ip", *change.split())
        self._run("hostname", self.name)

    def _inside(self) -> list[str]:
        processes = f"--pid=/proc/{self._pid}/ns/pid_for_children"
        return ["nsenter", f"--target={self._pid}", "--net", "--mount", "--uts", processes]

    def _run(self, *command: object) -> None:
        tools.run(*self._inside(), *command)

    def _start(self, program: str, options: flags.Flags, wrapper: Sequence[str] = ()) -> None:
        command = [*self._inside(), *wrapper, *flags.command_line(Path(program), options)]
        self._processes.start(f"{self.name}-{program}", command, environment=settings.environment())

    async def _wait_for(self, program: str, file: Path) -> None:
        exists = partial(asyncio.to_thread, file.exists)
        await self._processes.wait_for(f"{self.name}-{program}", exists)

    def _write(self, name: str, text: str) -> Path:
        (self._directory / name).write_text(text)
        return self._directory / name
