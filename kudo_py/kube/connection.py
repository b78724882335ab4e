"""The HTTP session to the API server, and the credentials that go with it."""

from __future__ import annotations

import asyncio
import json
import logging
import math
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from http import HTTPStatus
from typing import TYPE_CHECKING

from yarl import URL

from kudo_py.kube.credentials import Credentials, load_credentials
from kudo_py.kube.errors import ApiError, UnreachableError

if TYPE_CHECKING:
    import aiohttp

log = logging.getLogger(__name__)

Query = Mapping[str, str | list[str]]
RequestCounter = Callable[[str, int], None]
"""Receives each request's method and status code, which is 0 if no response came."""

# The API server of a large cluster can take a minute to read its roles.
_STARTUP_SECONDS = 120
_READY_SECONDS = 10


class Connection:
    """Sends requests, and retries after stale credentials, a Retry-After or a server's restart.

    aiohttp retries an unanswered GET, PUT or DELETE.
    """

    def __init__(
        self,
        session: aiohttp.ClientSession,
        credentials: Credentials,
        kubeconfig: str | None,
        tally: RequestCounter,
        retries: int,
    ) -> None:
        self.credentials = credentials
        self._session = session
        self._kubeconfig = kubeconfig
        self._tally = tally
        self._retries = retries
        self._renewing = asyncio.Lock()
        self._may_be_starting_until = 0.0

    async def renew(self, stale: Credentials) -> Credentials:
        async with self._renewing:
            if self.credentials is stale:
                self.credentials = await asyncio.to_thread(
                    load_credentials, self._kubeconfig, stale
                )
        return self.credentials

    @asynccontextmanager
    async def exchange(
        self,
        method: str,
        path: str,
        query: Query | None,
        headers: Mapping[str, str],
        data: bytes | None,
        timeout: aiohttp.ClientTimeout,
        guard: Callable[[], None],
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Send a request and yield its response, or raise ApiError.

        `guard` precedes each attempt.
        """

        async def send_now(credentials: Credentials) -> aiohttp.ClientResponse:
            guard()
            return await self._send(credentials, method, path, timeout, query, headers, data)

        async def send(credentials: Credentials) -> aiohttp.ClientResponse:
            deadline = time.monotonic() + (timeout.total or math.inf)
            response = await send_now(credentials)
            for _ in range(self._retries):
                delay = retry_delay(method, response.status, response.headers.get("Retry-After"))
                if delay is None or time.monotonic() + delay >= deadline:
                    break
                response.release()
                await asyncio.sleep(delay)
                response = await send_now(await self._current())
            return response

        with self._reporting_unreachable(method):
            credentials = await self._current()
            response = await send(credentials)
            if response.status == HTTPStatus.UNAUTHORIZED:
                response.release()
                response = await send(await self.renew(credentials))
            if self._may_be_starting(response):
                response.release()
                await self._require_ready(timeout)
                response = await send(self.credentials)  # It may have become ready only now.
            async with response:
                if response.status >= HTTPStatus.MULTIPLE_CHOICES:
                    raise await _api_error(response)
                yield response

    @asynccontextmanager
    async def socket(
        self,
        path: str,
        query: Query,
        headers: Mapping[str, str],
        protocol: str,
        guard: Callable[[], None],
        heartbeat: float | None,
    ) -> AsyncIterator[aiohttp.ClientWebSocketResponse]:
        """Open a WebSocket on a new connection.

        If a pooled connection proved dead, it would be unknown whether the command had started.
        """
        import aiohttp

        from kudo_py.kube.connector import Connector

        session = aiohttp.ClientSession(
            connector=Connector(), headers=self._session.headers, middlewares=[_upgrade]
        )
        with self._reporting_unreachable("CONNECT"):
            async with session:
                credentials = await self._current()
                guard()
                try:
                    socket = await session.ws_connect(
                        URL(credentials.server + path, encoded=True).with_query(query),
                        protocols=[protocol],
                        heartbeat=heartbeat,
                        headers=credentials.headers(headers),
                        ssl=credentials.tls,
                        proxy=credentials.proxy,
                    )
                except ApiError as error:
                    self._tally("CONNECT", error.code)
                    if error.code == HTTPStatus.UNAUTHORIZED:
                        await self.renew(credentials)  # For the caller's next try.
                    if error.forbidden and time.monotonic() < self._may_be_starting_until:
                        await self._require_ready(aiohttp.ClientTimeout(total=_READY_SECONDS))
                    raise
                self._tally("CONNECT", HTTPStatus.SWITCHING_PROTOCOLS)
                async with socket:
                    yield socket

    async def _current(self) -> Credentials:
        return await self.renew(self.credentials) if self.credentials.expired else self.credentials

    def _may_be_starting(self, response: aiohttp.ClientResponse) -> bool:
        """Return whether the failure may only mean that the server is starting after an outage.

        A server that is starting forbids everything, and has no routes for custom kinds.
        """
        has_no_route = (
            response.status == HTTPStatus.NOT_FOUND and "json" not in response.content_type
        )
        is_refusal = has_no_route or response.status == HTTPStatus.FORBIDDEN
        return is_refusal and time.monotonic() < self._may_be_starting_until

    async def _require_ready(self, timeout: aiohttp.ClientTimeout) -> None:
        """Raise an outage if the server is still starting.

        Many callers go on without what they cannot read, so a refusal has to be a real one.
        """
        async with await self._send(self.credentials, "GET", "/readyz", timeout) as response:
            if not response.ok:
                message = f"The cluster at {self.credentials.server} is not ready yet. Try again."
                raise ApiError(HTTPStatus.SERVICE_UNAVAILABLE, message)

    async def _send(
        self,
        credentials: Credentials,
        method: str,
        path: str,
        timeout: aiohttp.ClientTimeout,
        query: Query | None = None,
        headers: Mapping[str, str] | None = None,
        data: bytes | None = None,
    ) -> aiohttp.ClientResponse:
        response = await self._session.request(
            method,
            URL(credentials.server + path, encoded=True).with_query(query),
            data=data,
            headers=credentials.headers(headers or {}),
            ssl=credentials.tls,
            proxy=credentials.proxy,
            timeout=timeout,
            allow_redirects=False,
        )
        log.debug("%s %s: %d", method, path, response.status)
        self._tally(method, response.status)
        return response

    @contextmanager
    def _reporting_unreachable(self, method: str) -> Iterator[None]:
        import aiohttp

        from kudo_py.kube.connector import describe_failure

        try:
            yield
        except (aiohttp.ClientError, TimeoutError, json.JSONDecodeError) as error:
            self._tally(method, 0)
            self._may_be_starting_until = time.monotonic() + _STARTUP_SECONDS
            raise UnreachableError(
                f"Cannot reach the cluster at {self.credentials.server}: "
                f"{describe_failure(error)}. "
                "Check that it is running and that the kubeconfig is the right one."
            ) from error


def retry_delay(method: str, status: int, retry_after: str | None) -> int | None:
    """Return the seconds to wait before repeating a request, or None not to repeat it."""
    if not retry_after or not retry_after.isdecimal():
        return None
    if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        return int(retry_after)
    # Any other failure may have come after the write, and a second POST could run a plan twice.
    is_repeatable = status >= HTTPStatus.INTERNAL_SERVER_ERROR and method != "POST"
    return int(retry_after) if is_repeatable else None


async def send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Stop aiohttp from repeating an unanswered GET, which may start a command. A middleware."""
    import aiohttp

    try:
        return await send(request)
    except aiohttp.ClientConnectorError:  # Nothing was sent.
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError(str(error)) from error


async def _upgrade(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Raise ApiError for a rejected WebSocket, since aiohttp's error drops the server's reason."""
    response = await send_once(request, send)
    if not response.ok:
        raise await _api_error(response)
    return response


async def _api_error(response: aiohttp.ClientResponse) -> ApiError:
    retry_after = response.headers.get("Retry-After", "")
    return ApiError.from_response(response.status, await response.read(), retry_after)
