"""Sends requests to one repository of a registry, choosing HTTPS or HTTP and logging in."""

import ipaddress
import json
import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp
from yarl import URL

from kudo_py.packages.files import download
from kudo_py.packages.files.archive import MIB
from kudo_py.packages.sources.oci.address import Address, RegistryError
from kudo_py.packages.sources.oci.login import RegistryLogin, config_file, login_for

_MAX_BYTES = 4 * MIB  # The least that the specification has registries allow for a manifest.
_SERVED_AT = {"docker.io": "registry-1.docker.io"}


@dataclass(frozen=True)
class RegistryResponse:
    status: int
    url: URL
    headers: Mapping[str, str]
    body: bytes
    next_page: URL | None

    def field(self, name: str) -> Any:
        """Return a field of the JSON body, or None if the body is not a JSON object."""
        try:
            return json.loads(self.body).get(name)
        except (ValueError, AttributeError, RecursionError):
            return None

    def require_success(self) -> "RegistryResponse":
        if not 200 <= self.status < 300:
            raise RegistryError(f"the registry answered {self.describe()}")
        return self

    def describe(self) -> str:
        match self.field("errors"):
            case [{"message": str(message)}, *_]:
                return f"{self.status} ({message[:200]})"
        return str(self.status)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class RegistryConnection:
    def __init__(
        self, session: aiohttp.ClientSession, address: Address, actions: str, plain_http: bool
    ) -> None:
        self._session, self._host, self._plain_http = session, address.host, plain_http
        self._scope = f"repository:{address.repository}:{actions}"
        host = _SERVED_AT.get(address.host, address.host)
        self._root = URL(f"https://{host}/v2/{address.repository}/")
        self._has_answered = False
        self._authorization = ""

    async def request(
        self, method: str, place: str | URL, max_bytes: int | None = None, **settings: Any
    ) -> RegistryResponse:
        """Send a request to `place`: a path below the repository, or a URL from the registry.

        With `max_bytes`, the body may be cut short past that size, which the caller must check.
        """

        async def attempt() -> RegistryResponse:
            auth_by_origin = {_origin(self._root): self._authorization}
            return await self._send(
                method, self._root.join(URL(place)), auth_by_origin, max_bytes, **settings
            )

        try:
            response = await attempt()
        except aiohttp.ClientConnectorError as error:
            self._fall_back(error)
            response = await attempt()
        self._has_answered = True
        if response.status == 401 and _origin(response.url) == _origin(self._root):
            login = login_for(self._host)
            self._authorization = await self._authorize(response, login)
            if (response := await attempt()).status in (401, 403):
                raise self._login_error(response, login)
        return response

    def _fall_back(self, error: aiohttp.ClientConnectorError) -> None:
        """Switch from HTTPS to HTTP where that is allowed, as Docker does, or else raise."""
        if self._has_answered or isinstance(error, aiohttp.ClientConnectorCertificateError):
            raise error
        if not self._may_be_plain(self._root):
            reason = download.describe_error(error, None)
            raise RegistryError(f"{reason}. If it has no TLS, add --plain-http") from None
        self._root = self._root.with_scheme("http")

    async def _send(
        self,
        method: str,
        url: URL,
        auth_by_origin: Mapping[str, str],
        max_bytes: int | None = None,
        **settings: Any,
    ) -> RegistryResponse:
        """Send a request. `auth_by_origin` is per origin because a redirect may lead anywhere."""

        async def guard(
            request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
        ) -> aiohttp.ClientResponse:
            self._reject_plain_http(request.url)
            request.headers.popall("Authorization", None)  # From ~/.netrc.
            if header := auth_by_origin.get(_origin(request.url)):
                request.headers["Authorization"] = header
            return await send(request)

        async with self._session.request(method, url, middlewares=[guard], **settings) as raw:
            body = await download.read_body(raw, max_bytes or _MAX_BYTES)
            link = raw.links.get("next")
        if not max_bytes and len(body) > _MAX_BYTES:
            raise RegistryError(f"an answer is larger than the limit of {_MAX_BYTES // MIB} MiB")
        next_page = URL(link["url"]) if link else None
        return RegistryResponse(raw.status, raw.url, raw.headers, body, next_page)

    def _reject_plain_http(self, url: URL) -> None:
        if url.scheme != "https" and not all(map(self._may_be_plain, (self._root, url))):
            raise RegistryError(
                f"the registry leads to {url.origin()}, which has no TLS. "
                "Correct its settings, or add --plain-http"
            )

    def _may_be_plain(self, url: URL) -> bool:
        return self._plain_http or is_loopback(url.host or "")

    async def _authorize(self, challenge: RegistryResponse, login: RegistryLogin | None) -> str:
        """Return the Authorization header that a 401 asks for."""
        kind, _, rest = challenge.headers.get("WWW-Authenticate", "").partition(" ")
        terms = dict(re.findall(r'(\w+)="([^"]*)"', rest))
        if kind.lower() == "bearer" and "realm" in terms:
            return f"Bearer {await self._token(terms, login)}"
        if kind.lower() == "basic" and login:
            return _basic(login)
        raise self._login_error(challenge, login)

    async def _token(self, terms: dict[str, str], login: RegistryLogin | None) -> str:
        realm = self._root.join(URL(terms["realm"]))
        wanted = {"service": terms.get("service", ""), "scope": self._scope}
        if login and login.identity_token:
            grant = {"grant_type": "refresh_token", "refresh_token": login.identity_token}
            form = wanted | grant | {"client_id": "kudo"}
            response = await self._send("POST", realm, {}, data=form, allow_redirects=False)
        else:
            auth_by_origin = {_origin(realm): _basic(login)} if login else {}
            response = await self._send("GET", realm.update_query(wanted), auth_by_origin)
        if response.status in (400, 401, 403):
            raise self._login_error(response, login)
        if not (
            token := response.require_success().field("token") or response.field("access_token")
        ):
            raise RegistryError(f"its token service, {realm.origin()}, gave no token")
        return str(token)

    def _login_error(
        self, response: RegistryResponse, login: RegistryLogin | None
    ) -> RegistryError:
        host, path = self._host, config_file()
        whom = f"the login in {path}" if login else f"a request with no login, as {path} has none"
        return RegistryError(
            f"the registry answered {response.describe()} to {whom}. Check the repository's name "
            f"and your rights, and run `docker login {host}`"
        )


def _origin(url: URL) -> str:
    """Return the URL's origin, the same whether or not the default port is written."""
    return f"{url.scheme}://{url.host}:{url.port}"


def _basic(login: RegistryLogin) -> str:
    return f"Basic {b64encode(f'{login.user}:{login.password}'.encode()).decode()}"
