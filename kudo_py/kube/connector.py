"""Opening connections for aiohttp, directly or through an HTTP or SOCKS5 proxy.

This imports aiohttp, so import it only where a session is made.
"""

import json
import ssl
from typing import Any

import aiohttp
from aiohttp.connector import Connection
from aiohttp.tracing import Trace
from yarl import URL

from kudo_py.kube.proxies import SOCKS_SCHEMES

_SOCKS_PORT = 1080


class Connector(aiohttp.TCPConnector):
    """Lets a request's `proxy` be a socks5:// URL, which aiohttp would take for an HTTP proxy.

    A proxy's failure is raised as `ClientConnectorError`. Callers know by that class that nothing
    was sent, and kopf stops on any error that is not a connection's.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._settings = settings
        self._socks: dict[URL, aiohttp.TCPConnector] = {}

    async def connect(
        self, req: aiohttp.ClientRequest, traces: list[Trace], timeout: aiohttp.ClientTimeout
    ) -> Connection:
        proxy = req.proxy
        if proxy is None:
            return await super().connect(req, traces, timeout)
        # kopf logs an error's key, and a proxy's URL may hold a password.
        key = req.connection_key._replace(proxy=None, proxy_auth=None)
        try:
            if proxy.scheme in SOCKS_SCHEMES:
                return await self._connect_by_socks(proxy, req, traces, timeout)
            return await super().connect(req, traces, timeout)
        except TimeoutError:
            raise
        except ssl.SSLCertVerificationError as error:
            cause = getattr(error, "certificate_error", error)
            raise aiohttp.ClientConnectorCertificateError(key, cause) from None
        except (OSError, aiohttp.ClientError) as error:
            reason = f"{describe_failure(error)}, through the proxy {proxy.origin()}"
            raise aiohttp.ClientProxyConnectionError(key, OSError(reason)) from None

    async def close(self, **options: Any) -> None:
        for connector in self._socks.values():
            await connector.close()
        await super().close(**options)

    async def _connect_by_socks(
        self,
        proxy: URL,
        req: aiohttp.ClientRequest,
        traces: list[Trace],
        timeout: aiohttp.ClientTimeout,
    ) -> Connection:
        import aiohttp_socks as socks  # Few need it, and every command would pay for loading it.

        if req.proxy_auth:  # aiohttp takes the login out of a URL from the environment.
            proxy = proxy.with_user(req.proxy_auth.login).with_password(req.proxy_auth.password)
        req.update_proxy(None, None, None)
        if proxy not in self._socks:
            self._socks[proxy] = socks.ProxyConnector(
                host=proxy.host or "",
                port=proxy.port or _SOCKS_PORT,
                username=proxy.user,
                password=proxy.password,
                rdns=True,  # As for kubectl: the name may be known only behind the proxy.
                **self._settings,
            )
        try:
            return await self._socks[proxy].connect(req, traces, timeout)
        except (socks.ProxyError, socks.ProxyConnectionError, socks.ProxyTimeoutError) as error:
            raise OSError(str(error)) from error


def describe_failure(error: Exception) -> str:
    """Return a clause that says why a request got no usable response."""
    match error:
        case TimeoutError():
            return "it did not answer in time"
        case json.JSONDecodeError():
            return "its answer is not JSON"
        case aiohttp.ClientConnectorCertificateError():
            return str(error.certificate_error)
        case aiohttp.ClientConnectorError():
            return error.strerror or str(error.os_error) or type(error.os_error).__name__
        case aiohttp.ClientResponseError():
            return f"the answer was {error.status} {error.message}"
    return str(error) or type(error).__name__
