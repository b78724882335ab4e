"""Downloads a URL, within limits of size and time."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.request import url2pathname

from yarl import URL

from kudo_py.errors import KudoError

if TYPE_CHECKING:
    import aiohttp

SECONDS = 60
_SECONDS_TO_CONNECT = 15
_WAIT_LONGER = "raise --request-timeout"


class DownloadError(KudoError):
    def __init__(self, url: str, reason: str) -> None:
        super().__init__(f"Cannot get {without_password(url)}: {reason.rstrip('.')}.")


def is_url(text: str) -> bool:
    return re.match(r"file:|[a-z][-+.a-z0-9]*://", text, re.I) is not None


def is_file_url(url: str) -> bool:
    return url.lower().startswith("file:")


def without_password(url: str) -> str:
    return re.sub(r"(?<=//)[^/]*@", "", url, count=1)


def parse_url(url: str) -> URL:
    try:
        parsed = URL(url)
    except ValueError as error:
        raise DownloadError(url, f"it is not a URL ({error})") from None
    if parsed.scheme == "file" and parsed.host not in (None, "localhost"):
        raise DownloadError(url, "a file: URL takes three slashes and then a full path")
    if parsed.scheme == "oci":
        raise DownloadError(
            url, "a registry has no index. Give `kudo install` the oci:// reference"
        )
    if parsed.scheme != "file" and not (parsed.scheme in ("http", "https") and parsed.host):
        raise DownloadError(url, "a URL must start with https://, http:// or file:///")
    return parsed


async def download(
    url: str, max_bytes: int, seconds: float | None, if_slow: str = _WAIT_LONGER
) -> bytes:
    """Return the bytes at an http, https or file URL. `if_slow` is the advice after a timeout."""
    import aiohttp  # It is slow to load, and most packages are in a folder.

    parsed = parse_url(url)
    try:
        if parsed.scheme == "file":
            with Path(url2pathname(parsed.raw_path)).open("rb") as file:
                content = file.read(max_bytes + 1)
        else:
            async with session(seconds) as web, web.get(parsed, raise_for_status=True) as response:
                content = await read_body(response, max_bytes)
    except (aiohttp.ClientError, OSError, ValueError) as error:
        reason = describe_error(error, seconds, if_slow)
    else:
        if len(content) > max_bytes:
            reason = f"it is larger than the limit of {max_bytes >> 20} MiB"
        elif re.match(rb"(\xef\xbb\xbf)?\s*<", content):
            reason = "it is a web page (HTML). Check the URL, and whether the server wants a login"
        else:
            return content
    raise DownloadError(url, reason)


def session(seconds: float | None, **settings: Any) -> "aiohttp.ClientSession":
    """Return an HTTP session that does not decompress.

    Some servers label a .tgz as gzip-encoded, and its digest is that of the file.
    """
    import aiohttp

    from kudo_py.kube.connector import Connector

    return aiohttp.ClientSession(
        connector=Connector(),  # $HTTPS_PROXY may be the cluster's SOCKS proxy.
        timeout=aiohttp.ClientTimeout(total=seconds, sock_connect=seconds and _SECONDS_TO_CONNECT),
        headers={"Accept-Encoding": "identity"},
        auto_decompress=False,
        trust_env=True,
        **settings,
    )


async def read_body(response: "aiohttp.ClientResponse", max_bytes: int) -> bytes:
    """Read a response's body, stopping just past the limit, which the caller reports."""
    content = bytearray()
    while len(content) <= max_bytes and (chunk := await response.content.readany()):
        content += chunk
    return bytes(content)


def describe_error(error: Exception, seconds: float | None, if_slow: str = _WAIT_LONGER) -> str:
    """Return why a request failed, worded to follow "Cannot get URL: "."""
    import aiohttp

    match error:
        case aiohttp.ConnectionTimeoutError():
            cause = f"no answer in {_SECONDS_TO_CONNECT} s"
            return f"no connection to the server ({cause}). Check the URL and the network"
        case TimeoutError():
            return f"it took more than {seconds} s. Try again, or {if_slow}"
        case aiohttp.TooManyRedirects():
            return "the server redirects without end"
        case aiohttp.ClientResponseError():
            return f"the server answered {error.status} {error.message}"
        case aiohttp.ClientPayloadError():
            return "the answer was cut short. Try again"
        case aiohttp.ClientConnectorCertificateError():
            cause = getattr(error.certificate_error, "verify_message", "").rstrip(".")
            return (
                f"the server's certificate is not trusted ({cause}). "
                "For a private authority, set SSL_CERT_FILE to the file of its certificate"
            )
        case aiohttp.ClientConnectorError():
            return f"no connection to the server ({error.os_error}). Check the URL and the network"
    return getattr(error, "strerror", None) or without_password(str(error))
