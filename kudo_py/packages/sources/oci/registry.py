"""Pulls and pushes a package. Whatever a registry sends is checked before it is used."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

import aiohttp
from yarl import URL

from kudo_py.errors import KudoError, listing
from kudo_py.packages.files import download
from kudo_py.packages.sources.oci.address import Address, RegistryError, tag_for, version_in
from kudo_py.packages.sources.oci.artifact import (
    MANIFEST,
    MANIFEST_TYPES,
    Artifact,
    OciManifest,
    check_digest,
    oci_digest,
)
from kudo_py.packages.sources.oci.connection import RegistryConnection
from kudo_py.packages.versions import VersionFilter, parse_version

_MAX_PAGES = 100
_MAX_CANDIDATES = 100


@dataclass(frozen=True)
class Registries:
    timeout: float | None
    plain_http: bool

    async def pull(self, address: Address, versions: VersionFilter) -> tuple[Address, bytes]:
        """Return the address with its digest, and the archive. Without a tag, `versions`
        chooses."""
        async with self._connected("get", address, "pull") as connection:
            if address.tag or address.digest:
                content = await _existing_manifest(connection, address)
            else:
                address, content = await _newest(connection, address, versions)
            layer = OciManifest.parse(content).archive()
            response = await connection.request("GET", f"blobs/{layer.digest}", layer.size)
            if len(response.require_success().body) != layer.size:
                raise RegistryError(
                    f"its archive does not have the {layer.size} bytes that its manifest says. It "
                    "was damaged or changed after it was pushed. Tell the registry's maintainers"
                )
            check_digest("archive", response.body, layer.digest)
        return replace(address, digest=oci_digest(content)), response.body

    async def push(self, address: Address, artifact: Artifact, overwrite: bool) -> bool:
        """Push the artifact, and return False if the tag already held it."""
        async with self._connected("push to", address, "pull,push") as connection:
            present = None if overwrite else await _manifest(connection, address)
            if present == artifact.manifest:
                return False
            if present is not None:
                raise RegistryError(
                    f"that tag holds other content ({oci_digest(present)}). Raise the "
                    "operatorVersion, give another tag, or add --overwrite"
                )
            for blob in artifact.blobs:
                await _upload(connection, blob)
            place, headers = f"manifests/{address.tag}", {"Content-Type": MANIFEST}
            response = await connection.request(
                "PUT", place, data=artifact.manifest, headers=headers
            )
            if stored := response.require_success().headers.get("Docker-Content-Digest"):
                check_digest("manifest", artifact.manifest, stored)
        return True

    @asynccontextmanager
    async def _connected(
        self, doing: str, address: Address, actions: str
    ) -> AsyncIterator[RegistryConnection]:
        try:
            async with download.session(
                self.timeout,
                cookie_jar=aiohttp.DummyCookieJar(),  # Or Harbor takes us for a browser.
                requote_redirect_url=False,  # A blob may be at a signed URL.
            ) as session:
                yield RegistryConnection(session, address, actions, self.plain_http)
        except RegistryError as error:
            reason = str(error)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            reason = download.describe_error(error, self.timeout)
        else:
            return
        raise KudoError(f"Cannot {doing} {address}: {reason}{'.' * (reason[-1:] not in '.?')}")


async def _manifest(connection: RegistryConnection, address: Address) -> bytes | None:
    place, accept = f"manifests/{address.digest or address.tag}", ", ".join(MANIFEST_TYPES)
    response = await connection.request("GET", place, headers={"Accept": accept})
    if response.status == 404:
        return None
    claimed = response.require_success().headers.get("Docker-Content-Digest", "")
    if (expected := address.digest or claimed).startswith("sha256:"):
        check_digest("manifest", response.body, expected)
    return response.body


async def _existing_manifest(connection: RegistryConnection, address: Address) -> bytes:
    if (content := await _manifest(connection, address)) is not None:
        return content
    missing = "such digest" if address.digest else f'tag "{address.tag}"'
    raise RegistryError(f"it has no {missing}. {_tags_hint(await _tags(connection))}")


async def _newest(
    connection: RegistryConnection, address: Address, versions: VersionFilter
) -> tuple[Address, bytes]:
    """Return the newest allowed package whose tag is its operatorVersion, as `push` tags them."""
    if versions.operator_version:
        candidates = [address.at_version(versions.operator_version).tag]
    else:
        candidates = list(filter(_is_version, await _tags(connection)))[:_MAX_CANDIDATES]
    for tag in candidates:
        content = await _existing_manifest(connection, tagged := replace(address, tag=tag))
        manifest = OciManifest.parse(content)
        manifest.archive()  # Says what it is, if not a package.
        release = manifest.release()
        is_own = tag_for(release.operator_version).removeprefix("v") == tag.removeprefix("v")
        if is_own and versions.allow(release):
            return tagged, content
    wanted = f" with {versions}" if any(versions) else ""
    choice = _tags_hint(await _tags(connection))
    raise RegistryError(f"it has no package{wanted} under its operatorVersion's tag. {choice}")


async def _tags(connection: RegistryConnection) -> list[str]:
    """Return the repository's tags, with versions first, from the highest."""
    tags: list[str] = []
    page: str | URL | None = "tags/list"
    for _ in range(_MAX_PAGES):
        if not page:
            versions = sorted(filter(_is_version, tags), key=_rank, reverse=True)
            return versions + sorted(set(tags) - set(versions))
        response = await connection.request("GET", page)
        if response.status == 404:
            raise RegistryError("the registry has no such repository. Check its name")
        if isinstance(listed := response.require_success().field("tags"), list):
            tags += map(str, listed)
        page = response.next_page
    raise RegistryError(f"its tags fill more than {_MAX_PAGES} pages. Name an exact tag")


def _is_version(tag: str) -> bool:
    return parse_version(version_in(tag)) is not None


def _rank(tag: str) -> tuple[object, str]:
    return parse_version(version_in(tag)), tag


def _tags_hint(tags: list[str]) -> str:
    return f"Give one of its tags: {listing(tags)}" if tags else "It has no tags"


async def _upload(connection: RegistryConnection, blob: bytes) -> None:
    digest = oci_digest(blob)
    if (await connection.request("HEAD", f"blobs/{digest}")).status == 200:
        return
    started = (await connection.request("POST", "blobs/uploads/")).require_success()
    if not (location := started.headers.get("Location")):
        raise RegistryError("the answer gives no place to upload to. Is the host a registry?")
    # The registry may have signed its query, which must then stay as it is spelt.
    location += f"{'&' if '?' in location else '?'}digest={digest}"
    place = started.url.join(URL(location, encoded=True))
    headers = {"Content-Type": "application/octet-stream"}
    (await connection.request("PUT", place, data=blob, headers=headers)).require_success()
