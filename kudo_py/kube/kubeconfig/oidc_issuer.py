"""Exchanging a refresh token at an OIDC issuer."""

import json
import ssl
from base64 import b64decode, b64encode
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import quote_plus

import aiohttp

from kudo_py.api.base import Json
from kudo_py.errors import KudoError
from kudo_py.kube.connector import Connector, describe_failure
from kudo_py.kube.errors import UnreachableError
from kudo_py.kube.proxies import is_loopback, proxy_for
from kudo_py.kube.tls import client_context

_TIMEOUT_SECONDS = 30
_TOKEN_KEYS = {"id_token": "id-token", "refresh_token": "refresh-token"}


async def refresh(config: Json, subject: str) -> dict[str, str]:
    """Return new tokens, under their keys in the provider's `config`. `subject` is for errors."""
    issuer = config["idp-issuer-url"].rstrip("/")
    failed = f"Cannot refresh {subject} at {issuer}"
    try:
        async with aiohttp.ClientSession(
            connector=Connector(ssl=_tls(config)),
            timeout=aiohttp.ClientTimeout(total=_TIMEOUT_SECONDS),
            middlewares=[_require_tls],
        ) as session:
            answer = await _exchange(session, await _token_endpoint(session, issuer), config)
    except KudoError as error:
        raise KudoError(f"{failed}: {error}") from error
    except aiohttp.ClientConnectorCertificateError as error:
        raise KudoError(
            f"{failed}: {describe_failure(error)}. For a private authority, name its certificate "
            "in the provider's idp-certificate-authority."
        ) from error
    except (aiohttp.ClientError, TimeoutError) as error:
        raise UnreachableError(f"{failed}: {describe_failure(error)}. Try again.") from error
    return {key: answer[name] for name, key in _TOKEN_KEYS.items() if answer.get(name)}


def _tls(config: Json) -> ssl.SSLContext:
    try:
        if data := config.get("idp-certificate-authority-data"):
            return client_context(authority_data=b64decode(data).decode("ascii", "ignore"))
        return client_context(authority_file=config.get("idp-certificate-authority"))
    except (OSError, ValueError) as error:
        raise KudoError(f"its idp-certificate-authority cannot be read: {error}.") from error


async def _require_tls(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Reject plain HTTP except on loopback. As a middleware, it also sees each redirect."""
    if not request.is_ssl() and not is_loopback(request.url.host or ""):
        raise KudoError(f"{request.url.origin()} has no TLS. Use an issuer with https:// URLs.")
    return await send(request)


async def _token_endpoint(session: aiohttp.ClientSession, issuer: str) -> str:
    url = f"{issuer}/.well-known/openid-configuration"
    async with session.get(url, proxy=proxy_for(url)) as response:
        if endpoint := (await _json_of(response)).get("token_endpoint"):
            return str(endpoint)
    raise KudoError(
        f"{url} names no token endpoint (HTTP {response.status}). Check idp-issuer-url."
    )


async def _exchange(session: aiohttp.ClientSession, url: str, config: Json) -> Json:
    """Redeem the refresh token.

    Issuers want the client named in a header or in the form. Like kubectl, this tries both.
    """
    grant = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"]}
    client, secret = str(config["client-id"]), config.get("client-secret") or ""
    basic = b64encode(f"{quote_plus(client)}:{quote_plus(secret)}".encode()).decode()
    in_form = {"client_id": client} | ({"client_secret": secret} if secret else {})
    codes = []
    for headers, form in (({"Authorization": f"Basic {basic}"}, grant), ({}, grant | in_form)):
        async with session.post(
            url, data=form, headers=headers, proxy=proxy_for(url), allow_redirects=False
        ) as response:
            answer = await _json_of(response)
        if response.status == HTTPStatus.OK and not answer.get("error"):
            return answer
        # Only the error's code is shown: some issuers quote the token in its description.
        codes.append(str(answer.get("error") or f"HTTP {response.status}")[:60])
    code = next((each for each in codes if each != "invalid_client"), codes[0])
    raise KudoError(f"it refused the refresh token ({code}). Log in again.")


async def _json_of(response: aiohttp.ClientResponse) -> Json:
    """Return the response's JSON object, or an empty one. Raise for a server error."""
    if response.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        response.raise_for_status()
    with suppress(ValueError):
        if isinstance(answer := json.loads(await response.read()), dict):
            return answer
    return {}
