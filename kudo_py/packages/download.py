"""The bytes at a URL, within limits of size and time."""

import re
from pathlib import Path
from urllib.request import url2pathname

from yarl import URL

from kudo_py.errors import KudoError

SECONDS = 60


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
    if parsed.scheme != "file" and not (parsed.scheme in ("http", "https") and parsed.host):
        raise DownloadError(url, "a URL must start with https://, http:// or file:///")
    return parsed


async def download(url: str, most_bytes: int, seconds: float | None) -> bytes:
    import aiohttp  # It is slow to load, and most packages are in a folder.

    parsed = parse_url(url)
    try:
        if parsed.scheme == "file":
            with Path(url2pathname(parsed.raw_path)).open("rb") as file:
                content = file.read(most_bytes + 1)
        else:
            content = await _get(parsed, most_bytes, seconds)
    except TimeoutError:
        reason = f"it took more than {seconds} s. Try again, or raise --request-timeout"
    except aiohttp.TooManyRedirects:
        reason = "the server redirects without end"
    except aiohttp.ClientResponseError as error:
        reason = f"the server answered {error.status} {error.message}"
    except aiohttp.ClientPayloadError:
        reason = "the answer was cut short. Try again"
    except aiohttp.ClientConnectorError as error:
        reason = f"no connection to the server ({error.os_error}). Check the URL and the network"
    except (aiohttp.ClientError, OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or without_password(str(error))
    else:
        if len(content) > most_bytes:
            reason = f"it is larger than the limit of {most_bytes >> 20} MiB"
        elif re.match(rb"(\xef\xbb\xbf)?\s*<", content):
            reason = "it is a web page (HTML). Check the URL, and whether the server wants a login"
        else:
            return content
    raise DownloadError(url, reason)


async def _get(url: URL, most_bytes: int, seconds: float | None) -> bytes:
    """Not decompressed: some servers call a .tgz gzip-encoded, and its digest is of the file."""
    import aiohttp

    content = bytearray()
    async with (
        aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(total=seconds),
            headers={"Accept-Encoding": "identity"},
            auto_decompress=False,
            raise_for_status=True,
            trust_env=True,
        ) as session,
        session.get(url) as response,
    ):
        while len(content) <= most_bytes and (chunk := await response.content.readany()):
            content += chunk
    return bytes(content)
