"""Authenticates the front proxy by TLS, following changes to its authority and our certificate."""

import asyncio
import logging
import ssl

from aiohttp import web

from kudo_py.discovery.server.authorization import Caller
from kudo_py.discovery.server.front_proxy import CONFIG_MAP_NAME, NAMESPACE, FrontProxy
from kudo_py.kube import Client
from kudo_py.kube.kinds import CONFIG_MAP
from kudo_py.kube.watch import Latest
from kudo_py.serving.certificates import Certificate

log = logging.getLogger(__name__)


class ProxyAuthenticator:
    """Keeps the TLS settings current, and identifies the caller of each request.

    An SSL context cannot forget an authority, so each handshake is switched to the latest context.
    """

    def __init__(self, client: Client) -> None:
        self.tls = _context()
        self.tls.sni_callback = self._switch_context
        self._changed = asyncio.Event()
        self._settings = Latest(client, CONFIG_MAP, NAMESPACE, CONFIG_MAP_NAME, self._changed)
        self._certificate: Certificate | None = None
        self._proxy: FrontProxy | None = None
        self._latest: ssl.SSLContext | None = None
        self._problem = "It has not read the front proxy's settings yet."

    def why_not_ready(self) -> str:
        """Return why no request can be authenticated yet, or an empty string."""
        return "" if self._proxy else self._settings.complaint or self._problem

    def serve(self, certificate: Certificate) -> None:
        self._certificate = certificate
        self._rebuild()

    async def follow_forever(self) -> None:
        async with asyncio.TaskGroup() as watches:
            watches.create_task(self._settings.follow_forever())
            while await self._changed.wait():
                self._changed.clear()
                self._read_settings()

    def authenticate(self, request: web.Request) -> Caller | None:
        """Return the caller.

        Return None if earlier authorities verified its certificate, which then proves nothing.
        """
        connection = request.get_extra_info("ssl_object")
        is_fresh = (
            connection and connection.context is self._latest and not connection.session_reused
        )
        if not (is_fresh and self._proxy):
            return None
        return self._proxy.caller(connection.getpeercert(), request.headers.items())

    def _read_settings(self) -> None:
        try:
            proxy = FrontProxy.read((self._settings.body or {}).get("data", {}))
            if proxy != self._proxy:
                self._proxy = proxy
                self._rebuild()
                log.info("Trusting the front proxy, as %s", ", ".join(proxy.names) or "any name")
        except (ValueError, TypeError, ssl.SSLError) as error:
            self._proxy = self._latest = None
            self._problem = (
                f"The ConfigMap {NAMESPACE}/{CONFIG_MAP_NAME} describes no front proxy: {error}. "
                "Start the API server with the --requestheader flags of the aggregation layer."
            )
            log.warning("%s", self._problem)

    def _rebuild(self) -> None:
        if self._proxy:
            context = _context()
            context.load_verify_locations(cadata=self._proxy.authorities)
            if self._certificate:
                self._certificate.load_into(context)
                self._latest = context

    def _switch_context(self, connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> int | None:
        if not self._latest:
            return ssl.ALERT_DESCRIPTION_HANDSHAKE_FAILURE
        connection.context = self._latest
        return None


def _context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_OPTIONAL  # So that a person with none is told why.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # The authority need not be a root.
    return context
