"""Requests to the API server."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from kudo_py.api.base import Json
from kudo_py.decoding import decode
from kudo_py.kube.connection import Connection, Query, RequestCounter
from kudo_py.kube.credentials import Credentials, load_credentials
from kudo_py.kube.errors import ApiError

if TYPE_CHECKING:
    import aiohttp

JSON = "application/json"

_CONNECT_SECONDS = 10
# Only these are escaped, since YAML refuses the pair of escapes that JSON gives an emoji.
_NOT_PLAIN_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


@asynccontextmanager
async def connect(
    kubeconfig: str | None = None,
    *,
    agent: str = "kudo",
    timeout: float | None = 60,
    tally: RequestCounter = lambda method, code: None,
    retries: int = 10,
) -> AsyncIterator[Client]:
    """Open a client. `agent` is the User-Agent, and the field manager of everything written.

    A request that is answered with Retry-After is repeated up to `retries` times within `timeout`.
    """
    import aiohttp

    from kudo_py.kube.connector import Connector

    credentials = await asyncio.to_thread(load_credentials, kubeconfig)
    async with aiohttp.ClientSession(
        connector=Connector(limit=0),  # Each watch holds a connection for good.
        headers={"User-Agent": agent, "Accept-Encoding": "identity"},
        cookie_jar=aiohttp.DummyCookieJar(),
    ) as session:
        yield Client(
            agent,
            Connection(session, credentials, kubeconfig, tally, retries),
            aiohttp.ClientTimeout(total=timeout, connect=_CONNECT_SECONDS),
        )


def _allow() -> None:
    pass


@dataclass(frozen=True)
class Client:
    """Sends requests to the API server. Its methods take paths from `Kind.path`."""

    agent: str
    _connection: Connection
    _timeout: aiohttp.ClientTimeout
    _identity: Mapping[str, str] = field(default_factory=dict)
    _guard: Callable[[], None] = _allow

    @property
    def credentials(self) -> Credentials:
        return self._connection.credentials

    def acting_as(self, user: str, group: str = "") -> Client:
        """Return a client that impersonates the user."""
        identity = {"Impersonate-User": user} | ({"Impersonate-Group": group} if group else {})
        return replace(self, _identity=identity)

    def guarded(self, guard: Callable[[], None]) -> Client:
        """Return a client that calls `guard` just before each write. `guard` raises to stop it."""
        return replace(self, _guard=guard)

    async def get(self, path: str, query: Query | None = None, *, accept: str = JSON) -> Json:
        return await self.request("GET", path, query=query, accept=accept)

    async def read(self, path: str, query: Query) -> bytes:
        """Return a response that is not JSON, such as a log."""
        async with self._exchange("GET", path, query, {}, None, self._timeout) as response:
            return await response.read()

    async def get_if_within(self, path: str, query: Query, size: float, accept: str) -> Json | None:
        """Like `get`, but return None for a response of more than `size` bytes."""
        headers = {"Accept": accept}
        async with self._exchange("GET", path, query, headers, None, self._timeout) as response:
            return await read_if_within(response, size)

    async def find(self, path: str, *, accept: str = JSON) -> Json | None:
        """Like `get`, but return None if the object does not exist."""
        try:
            return await self.get(path, accept=accept)
        except ApiError as error:
            if error.not_found:
                return None
            raise

    async def create(self, collection: str, body: Json) -> Json:
        return await self.request("POST", collection, body)

    async def replace(self, path: str, body: Json) -> Json:
        return await self.request("PUT", path, body)

    async def merge(self, path: str, patch: Json) -> Json:
        return await self.request("PATCH", path, patch, content_type="application/merge-patch+json")

    async def set_status(self, path: str, status: Json, version: str) -> Json:
        """Replace the status, provided that the object still has that resource version.

        A PUT would have to repeat all the metadata: the server takes what it leaves out from its
        owners in `managedFields`, though the values stay.
        """
        patch = [
            {"op": "replace", "path": "/metadata/resourceVersion", "value": version},
            {"op": "add", "path": "/status", "value": status},
        ]
        return await self.request(
            "PATCH", f"{path}/status", patch, content_type="application/json-patch+json"
        )

    async def apply(self, path: str, body: Json) -> Json:
        """Apply an object server-side, forcing conflicts."""
        return await self.request(
            "PATCH",
            path,
            body,
            query={"fieldManager": self.agent, "force": "true"},
            content_type="application/apply-patch+yaml",
        )

    async def delete(self, path: str, *, uid: str = "", cascade: str = "Background") -> Json | None:
        """Delete an object, and return None if it was absent.

        Otherwise return the object if it still exists, or else a Status or its last state.
        """
        options: Json = {"propagationPolicy": cascade}
        if uid:
            options["preconditions"] = {"uid": uid}
        try:
            return await self.request("DELETE", path, options)
        except ApiError as error:
            if error.not_found:
                return None
            raise

    async def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Query | None = None,
        content_type: str = JSON,
        accept: str = JSON,
    ) -> Json:
        headers = {"Content-Type": content_type, "Accept": accept}
        data = None if body is None else _encode(body)
        async with self._exchange(method, path, query, headers, data, self._timeout) as response:
            answer: Json = decode((await response.read()).decode())
            return answer

    async def stream(
        self, path: str, query: Query, *, silence: float, accept: str = JSON
    ) -> AsyncGenerator[Json, None]:
        """Yield the JSON object on each line, until the server ends or is silent for too long."""
        import aiohttp

        timeout = aiohttp.ClientTimeout(connect=_CONNECT_SECONDS, sock_read=silence)
        async with self._exchange("GET", path, query, {"Accept": accept}, None, timeout) as reply:
            unfinished = b""
            # Silence may mean no news. If the server has gone, the next request will tell.
            with suppress(aiohttp.SocketTimeoutError):
                async for chunk in reply.content.iter_any():
                    *lines, unfinished = (unfinished + chunk).split(b"\n")
                    for line in lines:
                        yield decode(line.decode())

    def socket(
        self, path: str, query: Query, protocol: str, heartbeat: float | None = None
    ) -> AbstractAsyncContextManager[aiohttp.ClientWebSocketResponse]:
        """Open a WebSocket. It counts as a write, since it may run a command.

        After `heartbeat` seconds of silence it sends a ping, and closes unless that is answered.
        """
        identity, guard = self._identity, self._guard
        return self._connection.socket(path, query, identity, protocol, guard, heartbeat)

    async def renew(self, stale: Credentials) -> Credentials:
        """Reload the credentials, unless another request has already replaced `stale`."""
        return await self._connection.renew(stale)

    def _exchange(
        self,
        method: str,
        path: str,
        query: Query | None,
        headers: dict[str, str],
        data: bytes | None,
        timeout: aiohttp.ClientTimeout,
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        guard = _allow if method == "GET" else self._guard
        headers |= self._identity
        return self._connection.exchange(method, path, query, headers, data, timeout, guard)


async def read_if_within(response: aiohttp.ClientResponse, size: float) -> Json | None:
    """Return the JSON of a response, or None as soon as it proves longer than `size` bytes."""
    received = bytearray()
    async for chunk in response.content.iter_any():
        received += chunk
        if len(received) > size:
            return None
    answer: Json = decode(received.decode())
    return answer


def _encode(body: Any) -> bytes:
    """Encode as JSON that is also YAML, which is how the server reads an apply."""
    text = json.dumps(body, separators=(",", ":"), ensure_ascii=False)
    return _NOT_PLAIN_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()
