"""Requests to the API server."""

import asyncio
import json
import logging
import re
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any

import aiohttp
from yarl import URL

from kudo_py.api.base import Json
from kudo_py.kube.credentials import Credentials, load_credentials
from kudo_py.kube.errors import ApiError, UnreachableError

log = logging.getLogger(__name__)

JSON = "application/json"
Query = Mapping[str, str]

_CONNECT_SECONDS = 10
# Only these are escaped, since YAML refuses the pair of escapes that JSON gives an emoji.
_NOT_PLAIN_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


@asynccontextmanager
async def connect(
    kubeconfig: str | None = None, *, agent: str = "kudo", timeout: float | None = 60
) -> AsyncIterator["Client"]:
    """`agent` is the User-Agent, and the field manager of everything written."""
    credentials = await asyncio.to_thread(load_credentials, kubeconfig)
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),  # Each watch holds a connection for good.
        headers={"User-Agent": agent, "Accept-Encoding": "identity"},
        cookie_jar=aiohttp.DummyCookieJar(),
    ) as session:
        yield Client(session, credentials, kubeconfig, agent, timeout)


class Client:
    """Takes paths from `Kind.path`. Retries nothing but a request with stale credentials."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        credentials: Credentials,
        kubeconfig: str | None,
        agent: str,
        timeout: float | None,
    ) -> None:
        self.credentials = credentials
        self.agent = agent
        self._session = session
        self._kubeconfig = kubeconfig
        self._timeout = aiohttp.ClientTimeout(total=timeout, connect=_CONNECT_SECONDS)
        self._renewing = asyncio.Lock()

    async def get(self, path: str, query: Query | None = None, *, accept: str = JSON) -> Json:
        return await self.request("GET", path, query=query, accept=accept)

    async def find(self, path: str) -> Json | None:
        """Like `get`, with None for what does not exist."""
        try:
            return await self.get(path)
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

    async def apply(self, path: str, body: Json) -> Json:
        """Server-side apply, forced."""
        return await self.request(
            "PATCH",
            path,
            body,
            query={"fieldManager": self.agent, "force": "true"},
            content_type="application/apply-patch+yaml",
        )

    async def delete(self, path: str, *, uid: str = "", cascade: str = "Background") -> Json | None:
        """The object if it lingers, else a Status or its last state; None if it was absent."""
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
            answer: Json = json.loads(await response.read())
            return answer

    async def stream(
        self, path: str, query: Query, *, silence: float, accept: str = JSON
    ) -> AsyncGenerator[Json, None]:
        """One JSON object a line, until the server ends it or is silent for too long."""
        timeout = aiohttp.ClientTimeout(connect=_CONNECT_SECONDS, sock_read=silence)
        async with self._exchange("GET", path, query, {"Accept": accept}, None, timeout) as reply:
            unfinished = b""
            async for chunk in reply.content.iter_any():
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                for line in lines:
                    yield json.loads(line)

    async def renew(self, stale: Credentials) -> Credentials:
        async with self._renewing:
            if self.credentials is stale:
                self.credentials = await asyncio.to_thread(load_credentials, self._kubeconfig)
        return self.credentials

    @asynccontextmanager
    async def _exchange(
        self,
        method: str,
        path: str,
        query: Query | None,
        headers: dict[str, str],
        data: bytes | None,
        timeout: aiohttp.ClientTimeout,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        async def send(credentials: Credentials) -> aiohttp.ClientResponse:
            return await self._session.request(
                method,
                URL(credentials.server + path, encoded=True).with_query(query),
                data=data,
                headers=credentials.headers | headers,
                ssl=credentials.tls,
                proxy=credentials.proxy,
                timeout=timeout,
                allow_redirects=False,
            )

        credentials = self.credentials
        if credentials.expired:
            credentials = await self.renew(credentials)
        try:
            response = await send(credentials)
            if response.status == HTTPStatus.UNAUTHORIZED:
                response.release()
                response = await send(await self.renew(credentials))
            async with response:
                log.debug("%s %s: %d", method, path, response.status)
                if response.status >= HTTPStatus.MULTIPLE_CHOICES:
                    retry_after = response.headers.get("Retry-After", "")
                    raise ApiError.from_response(
                        response.status, await response.read(), retry_after
                    )
                yield response
        except (aiohttp.ClientError, TimeoutError, json.JSONDecodeError) as error:
            raise UnreachableError(
                f"Cannot reach the cluster at {credentials.server}: {_cause(error)}. "
                "Check that it is running and that the kubeconfig is the right one."
            ) from error


def _encode(body: Any) -> bytes:
    """JSON that is also YAML, which is how the server reads an apply."""
    text = json.dumps(body, separators=(",", ":"), ensure_ascii=False)
    return _NOT_PLAIN_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()


def _cause(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, json.JSONDecodeError):
        return "its answer is not JSON"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return str(error.certificate_error)
    if isinstance(error, aiohttp.ClientConnectorError):
        return error.strerror or type(error.os_error).__name__
    return str(error) or type(error).__name__
