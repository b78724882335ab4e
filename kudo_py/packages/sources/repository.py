"""Downloads the index and the archives of a repository."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from urllib.parse import quote, urljoin

from kudo_py.errors import KudoError
from kudo_py.packages.files.archive import MAX_PACKED, MIB, read_archive, unpack
from kudo_py.packages.files.download import DownloadError, download, is_file_url, without_password
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.package import LoadedPackage, load_package
from kudo_py.packages.sources.index import INDEX, Index, IndexEntry, parse_index
from kudo_py.packages.versions import PackageRelease

MAX_INDEX_BYTES = 8 * MIB


@dataclass(frozen=True)
class Repository:
    index_url: str
    index: Index
    timeout: float | None

    @classmethod
    async def at(cls, url: str, timeout: float | None) -> Self:
        """Download the index of the repository at a URL."""
        index_url = url if url.endswith(f"/{INDEX}") else f"{url.rstrip('/')}/{INDEX}"
        content = await download(index_url, MAX_INDEX_BYTES, timeout)
        return cls(index_url, parse_index(content, without_password(index_url)), timeout)

    async def package(self, entry: IndexEntry) -> LoadedPackage:
        """Download the package from the first of the entry's URLs that matches its digest."""
        problems = []
        for url in entry.urls:
            try:
                archive = await self._archive(url, entry.digest)
            except DownloadError as error:
                problems.append(str(error))
            else:
                return _check_against_index(load_package(unpack(archive, file_name(url))), entry)
        raise KudoError("\n".join(problems) or f"The index gives no URL for {entry.release}.")

    def portable_entries(self) -> list[IndexEntry]:
        """Return the entries with absolute URLs, for use in another index."""
        base = without_password(self.index_url)
        return [
            entry.replace(urls=tuple(_joined(base, url) for url in entry.urls))
            for entry in self.index.releases.values()
        ]

    async def _archive(self, url: str, digest: str) -> bytes:
        url = _joined(self.index_url, url)
        if is_file_url(url) and not is_file_url(self.index_url):
            raise DownloadError(url, "an index on a server may not name a file on this machine")
        archive = await download(url, MAX_PACKED, self.timeout)
        actual = hashlib.sha256(archive).hexdigest()
        if digest and actual != digest.lower():
            raise DownloadError(
                url,
                f"its SHA-256 digest is {actual}, and the index says {digest[:100]}. The archive "
                "was damaged or changed after it was indexed. Tell the repository's maintainers",
            )
        return archive


def index_archives(folder: Path, url: str | None) -> list[IndexEntry]:
    """List a folder's archives, with URLs below `url`, or else relative to the index."""
    base = without_password(url).removesuffix(f"/{INDEX}").rstrip("/") + "/" if url else ""
    found: dict[PackageRelease, tuple[Path, IndexEntry]] = {}
    for path in sorted(folder.glob("[!.]*.tgz")):
        archive = read_archive(path)
        package = load_package(unpack(archive, path))
        entry = IndexEntry.from_package(package, archive, base + quote(path.name))
        first, _ = found.setdefault(entry.release, (path, entry))
        if first != path:
            raise KudoError(f"{first} and {path} both hold {entry.release}. Remove one.")
    return [entry for _, entry in found.values()]


def _joined(base: str, url: str) -> str:
    try:
        return urljoin(base, url)
    except ValueError as error:
        raise DownloadError(url, f"it is not a URL ({error})") from None


def file_name(url: str) -> Path:
    """Return the name by which messages call the archive at a URL."""
    return Path(url.partition("?")[0].rstrip("/").rpartition("/")[2].rpartition("@")[2] or "tgz")


def _check_against_index(package: LoadedPackage, entry: IndexEntry) -> LoadedPackage:
    found = package.release
    if (found.name, found.operator_version) != (entry.name, entry.operator_version):
        raise KudoError(
            f"The index lists {package.folder.root} as {entry.release}, but it holds {found}. "
            "Tell the repository's maintainers."
        )
    if entry.digest:
        return package
    unchecked = Finding(package.folder.root, 0, "The index has no digest to check it against.")
    return replace(package, warnings=[*package.warnings, unchecked])
