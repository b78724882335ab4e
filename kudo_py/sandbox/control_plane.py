"""etcd, the API server, the controller manager and the scheduler, as child processes."""

import asyncio
import json
import os
import signal
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self

import aiohttp

from kudo_py.api.base import API_VERSION
from kudo_py.api.crds import RESOURCES, definitions
from kudo_py.errors import KudoError
from kudo_py.kube import Client, connect
from kudo_py.kube.kinds import CRD, SERVICE_ACCOUNT, api_path
from kudo_py.sandbox import flags
from kudo_py.sandbox.certificates import Authority
from kudo_py.sandbox.download import binaries
from kudo_py.sandbox.kubeconfig import kubeconfig_text
from kudo_py.sandbox.processes import ProcessGroup

_AGENT = "kudo-sandbox"
_API_SERVER, _CONTROLLER_MANAGER = "kube-apiserver", "kube-controller-manager"
_DEFAULT_ACCOUNT = SERVICE_ACCOUNT.path("default", "default")


class ControlPlane:
    """A cluster with no nodes. It keeps its state and logs in `directory`, and leaves them there.

    With `crds`, our resources are served from the start. With `audit_log`, the API server writes
    a JSON line for each request to the file of that name.
    """

    def __init__(
        self,
        directory: Path,
        *,
        crds: bool = True,
        audit_log: bool = False,
        api_server_arguments: Sequence[str] = (),
    ) -> None:
        self.directory = directory.resolve()
        self.kubeconfig = self.directory / "kubeconfig"
        self.audit_log = self.directory / "audit.log"
        self.logs = self.directory / "logs"
        self._with_crds = crds
        self._with_audit_log = audit_log
        self._api_server_arguments = api_server_arguments
        self._private = self.directory / "private"
        self._processes = ProcessGroup(self.logs)

    def __enter__(self) -> Self:
        self.bin = binaries()
        self._make_directories()
        with ExitStack() as started:
            self._configure(started.enter_context(_reserved_port()))
            started.enter_context(self._processes)
            asyncio.run(self._start())
            self._exit = started.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit.close()

    def check(self) -> None:
        """Fail, with the end of its log, if one of the programs has died."""
        self._processes.check()

    def kubeconfig_for(self, user: str, groups: Sequence[str] = ()) -> Path:
        """Write a kubeconfig for a user who may do only what RBAC grants."""
        identity = self.authority.client(user, groups)
        path = identity.key.with_suffix(".kubeconfig")
        path.write_text(kubeconfig_text(self.server, self.authority.certificate, identity))
        return path

    def restart_api_server(self) -> None:
        """Kill the API server, which breaks every connection, and wait until it serves again."""
        with self.api_server_down():
            pass

    def restart_controller_manager(self) -> None:
        """Restart it, which after an outage is quicker than waiting for its back-off to end."""
        self._processes.kill(_CONTROLLER_MANAGER)
        self._run(_CONTROLLER_MANAGER)

    @contextmanager
    def api_server_frozen(self) -> Iterator[None]:
        """Stop the API server for the length of the block. Its connections stay open."""
        self._processes.send_signal(_API_SERVER, signal.SIGSTOP)
        try:
            yield
        finally:
            self._processes.send_signal(_API_SERVER, signal.SIGCONT)

    @contextmanager
    def api_server_down(self) -> Iterator[None]:
        """Kill the API server for the length of the block, and then start it again."""

        async def start() -> None:
            self._run(_API_SERVER)
            async with connect(str(self.kubeconfig), agent=_AGENT) as client:
                await self._processes.wait_for(_API_SERVER, partial(_is_ready, client))

        self._processes.kill(_API_SERVER)
        try:
            yield
        finally:
            asyncio.run(start())

    def _make_directories(self) -> None:
        try:
            self._private.mkdir(mode=0o700, parents=True)
        except OSError as error:
            raise KudoError(
                f"Cannot make {self._private}: {error.strerror}. "
                "A control plane needs a new or empty directory."
            ) from error

    def _configure(self, port: int) -> None:
        self.server = f"https://{flags.LOOPBACK}:{port}"
        self.authority = Authority(self._private / "keys")
        trusted, signing_key = self.authority.certificate, self.authority.signing_key()
        self.kubeconfig_for("admin", ["system:masters"]).rename(self.kubeconfig)
        self.front_proxy = Authority(self._private / "front-proxy", "front-proxy")
        api_server = {
            **flags.api_server(port, trusted, self.authority.server(flags.LOOPBACK), signing_key),
            **flags.aggregation(self.front_proxy),
            **flags.node_access(self.authority),
        }
        if self._with_audit_log:
            policy = self._private / "audit-policy.json"
            policy.write_text(json.dumps(flags.AUDIT_POLICY))
            api_server = {**api_server, **flags.auditing(policy, self.audit_log)}
        self._flags = {
            "etcd": flags.ETCD,
            _API_SERVER: api_server,
            _CONTROLLER_MANAGER: flags.controller_manager(self.kubeconfig, trusted, signing_key),
            "kube-scheduler": flags.scheduler(self.kubeconfig),
        }

    async def _start(self) -> None:
        async def etcd_listens() -> bool:
            return (self._private / flags.ETCD_SOCKET).exists()

        wait_for = self._processes.wait_for
        self._run("etcd")
        await wait_for("etcd", etcd_listens)  # Or the API server backs off for a second.
        self._run(_API_SERVER)
        async with connect(str(self.kubeconfig), agent=_AGENT) as client:
            await wait_for(_API_SERVER, partial(_is_ready, client))
            self._run("kube-scheduler")
            # First, since the garbage collector looks for new kinds only every 30 seconds.
            if self._with_crds:
                await asyncio.gather(*(client.create(CRD.path(), crd) for crd in definitions()))
                await wait_for(_API_SERVER, partial(_serves_our_kinds, client))
            self._run(_CONTROLLER_MANAGER)
            # No pod is admitted until it has made this.
            await wait_for(_CONTROLLER_MANAGER, partial(client.find, _DEFAULT_ACCOUNT))

    def _run(self, program: str) -> None:
        command = flags.command_line(self.bin / program, self._flags[program])
        if program == _API_SERVER:
            command += self._api_server_arguments
        self._processes.start(
            program, command, directory=self._private, environment=flags.environment(os.environ)
        )


@contextmanager
def _reserved_port() -> Iterator[int]:
    """Bind a port without listening, so that nothing takes it before a start or in a restart."""
    with socket.socket() as holder:
        holder.bind((flags.LOOPBACK, 0))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        yield holder.getsockname()[1]


async def _is_ready(client: Client) -> bool:
    """Probe `/readyz` in a separate session, since `client` accepts only JSON responses."""
    credentials = client.credentials
    with suppress(aiohttp.ClientError):
        async with (
            aiohttp.ClientSession() as session,
            session.get(f"{credentials.server}/readyz", ssl=credentials.tls) as response,
        ):
            return response.ok
    return False


async def _serves_our_kinds(client: Client) -> bool:
    served = await client.get(api_path(API_VERSION))
    return {kind.PLURAL for kind in RESOURCES} <= {kind["name"] for kind in served["resources"]}
