"""Stands between the controllers and the API server, on loopback, and springs traps."""

import asyncio
import json
import re
import ssl
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial

import aiohttp
import yaml
from aiohttp import web
from yarl import URL

from kudo_py.kube.connection import send_once
from kudo_py.kube.credentials import load_credentials
from kudo_py.sandbox.flags import LOOPBACK
from kudo_py.sandbox.kubeconfig import kubeconfig_text

_PATH = re.compile(r"/(?:api|apis/[^/]+)/[^/]+(?:/namespaces/[^/]+)?/([^/]+)(?:/([^/]+))?(/.+)?")
_PASSED_ON = ("Accept", "Content-Type", "User-Agent")


class Moment(Enum):
    REQUEST = auto()
    """Before the server has it. The effect gives the answer."""
    SUCCESS = auto()
    """The server has done it. The effect gives another answer, or None for the server's."""
    EVENT = auto()
    """A watch is about to tell of a change. The effect gives its last words instead."""


class HangUp(Exception):
    """Raised by an effect, to break the connection."""


@dataclass(frozen=True)
class Call:
    replica: object
    method: str
    resource: str
    """With its subresource, as in `instances/status`."""
    name: str
    path: str
    event: bytes = b""
    command: str = ""
    """The program, if it runs one in a pod."""

    @property
    def writes(self):
        return self.method != "GET"


@dataclass(eq=False)
class Trap:
    moment: Moment
    aim: Callable[[Call], bool]
    effect: Callable[[Call], Awaitable]
    sprung: asyncio.Future = field(default_factory=asyncio.Future)
    """Gives the call."""


class Proxy:
    """Like the server, it takes only clients with a certificate from the sandbox's authority."""

    def __init__(self, control_plane, user, groups=()):
        self.traps = []
        self.holders = {}
        """The replica that last wrote each Lease, by the Lease's name."""
        self.writes = 0
        """How many have succeeded, apart from those of the Lease and of events."""
        self._authority = control_plane.authority
        self._upstream = load_credentials(str(control_plane.kubeconfig_for(user, groups)))
        self._open = AsyncExitStack()

    async def __aenter__(self):
        self._session = await self._open.enter_async_context(
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, ssl=self._upstream.tls),
                timeout=aiohttp.ClientTimeout(),
                middlewares=[send_once],
            )
        )
        return self

    async def __aexit__(self, *exception):
        await self._open.aclose()

    async def kubeconfig_for(self, replica, namespace="default"):
        """Each replica gets a port of its own, by which its calls are known."""
        serving, authority = self._authority.server(LOOPBACK), self._authority.certificate
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority)
        tls.load_cert_chain(serving.certificate, serving.key)
        tls.verify_mode = ssl.CERT_REQUIRED
        handle = partial(self._handle, replica)
        server = web.Server(handle, access_log=None, handler_cancellation=True)
        runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await runner.setup()
        self._open.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, LOOPBACK, 0, ssl_context=tls).start()
        identity = self._authority.client("replica")
        address = f"https://{LOOPBACK}:{runner.addresses[0][1]}"
        path = identity.key.with_suffix(".kubeconfig")
        config = yaml.safe_load(kubeconfig_text(address, authority, identity))
        config["contexts"][0]["context"]["namespace"] = namespace
        path.write_text(json.dumps(config))
        return path

    async def _handle(self, replica, request):
        call = _call_of(replica, request)
        url = URL(self._upstream.server + request.raw_path, encoded=True)
        headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers}
        try:
            body = await request.read() or None
            if effect := self._spring(Moment.REQUEST, call):
                return await effect
            if call.method == "CONNECT":
                return await self._relay_command(call, request, url, headers)
            async with self._session.request(call.method, url, headers=headers, data=body) as reply:
                if reply.ok and "watch" in request.query:
                    return await self._relay_watch(call, request, reply)
                return await self._relay_reply(call, reply)
        except (HangUp, aiohttp.ClientError, ConnectionError):
            if request.transport:
                request.transport.abort()
            return web.Response()

    async def _relay_reply(self, call, reply):
        kept = ("Content-Type", "Retry-After")
        headers = {name: reply.headers[name] for name in kept if name in reply.headers}
        answer = web.Response(status=reply.status, body=await reply.read(), headers=headers)
        if reply.ok and call.writes and call.resource == "leases":
            self.holders[call.name or json.loads(answer.body)["metadata"]["name"]] = call.replica
        elif reply.ok and call.writes and call.resource != "events":
            self.writes += 1
        if reply.ok and (effect := self._spring(Moment.SUCCESS, call)):
            return other if (other := await effect) is not None else answer
        return answer

    async def _relay_watch(self, call, request, reply):
        stream = web.StreamResponse(headers={"Content-Type": reply.headers["Content-Type"]})
        await stream.prepare(request)
        unfinished = b""
        async for chunk in reply.content.iter_any():
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            for line in lines:
                if effect := self._spring(Moment.EVENT, Call(**vars(call) | {"event": line})):
                    reply.close()
                    await stream.write(await effect)
                    return stream
                await stream.write(line + b"\n")
        return stream

    async def _relay_command(self, call, request, url, headers):
        protocols = [request.headers["Sec-WebSocket-Protocol"]]
        try:
            theirs = await self._session.ws_connect(url, protocols=protocols, headers=headers)
        except aiohttp.WSServerHandshakeError as refusal:
            return web.Response(status=refusal.status, text=refusal.message)
        async with theirs:
            if effect := self._spring(Moment.SUCCESS, call):
                await effect
            ours = web.WebSocketResponse(protocols=protocols)
            await ours.prepare(request)
            # Reading is also what answers the pings of a probe's stream.
            sending = asyncio.create_task(_pass_on(ours, theirs))
            try:
                await _pass_on(theirs, ours)
            finally:
                sending.cancel()
            with suppress(ConnectionError):
                await ours.close()
            return ours

    def _spring(self, moment, call):
        for trap in self.traps:
            if trap.moment is moment and not trap.sprung.done() and trap.aim(call):
                trap.sprung.set_result(call)
                return trap.effect(call)
        return None


async def _pass_on(source, destination):
    with suppress(ConnectionError):
        async for message in source:
            if message.type is aiohttp.WSMsgType.BINARY:
                await destination.send_bytes(message.data)


def _call_of(replica, request):
    found = _PATH.fullmatch(request.path)
    resource, name, subresource = found.groups("") if found else ("", "", "")
    method = "CONNECT" if "Upgrade" in request.headers else request.method
    command = request.query.get("command", "")
    return Call(replica, method, resource + subresource, name, request.path, command=command)
