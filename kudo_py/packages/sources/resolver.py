"""Resolves a reference to a package: a folder, an archive, a URL, an OCI address or a name."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from kudo_py.errors import KudoError, suggest
from kudo_py.packages.files import download
from kudo_py.packages.files.archive import MAX_PACKED, ArchivedFolder, read_archive, unpack
from kudo_py.packages.files.folder import Folder
from kudo_py.packages.flavours.bases import resolve_bases
from kudo_py.packages.package import LoadedPackage, load_package
from kudo_py.packages.sources.bundled import bundled_releases
from kudo_py.packages.sources.home import read_repositories
from kudo_py.packages.sources.oci.address import Address, is_oci
from kudo_py.packages.sources.repository import Repository, file_name
from kudo_py.packages.versions import ANY_VERSION, PackageRelease, VersionFilter

if TYPE_CHECKING:
    from kudo_py.packages.sources.oci.registry import Registries


def is_path(reference: str) -> bool:
    """Return whether the reference is local.

    A bare name is never local, so that a stray folder cannot stand in for a package.
    """
    return not download.is_url(reference) and ("/" in reference or reference in (".", ".."))


def open_folder(path: Path) -> Folder:
    """Open a package's folder or its archive."""
    return unpack(read_archive(path), path) if path.is_file() else Folder.at(path)


@dataclass(frozen=True)
class PackageResolver:
    """Finds packages by reference.

    A name is looked up in `repo`, or else in the current repository and then among the bundled
    operators.
    """

    home: Path
    repo: str | None = None
    timeout: float | None = download.SECONDS
    plain_http: bool = False
    on_pull: Callable[[Address], None] = lambda address: None
    _opened: dict[str, Repository] = field(default_factory=dict)

    async def find(
        self, reference: str, versions: VersionFilter = ANY_VERSION, parent: Folder | None = None
    ) -> LoadedPackage:
        """Load the package that the reference names.

        `parent` is the folder of the package that depends on it. `versions` narrows a name or an
        untagged address.
        """
        if is_path(reference):
            return load_package(await resolve_bases(open_relative(parent, reference), self))
        if download.is_url(reference):
            if isinstance(parent, ArchivedFolder) and download.is_file_url(reference):
                raise KudoError("A package in an archive may not name a file outside it.")
            return load_package(await self.fetch(reference, versions))
        return await self._named(reference, versions)

    async def open(self, reference: str, versions: VersionFilter, parent: Folder) -> Folder:
        """Open a flavour's base. A local one is checked later, together with the flavour."""
        if is_path(reference):
            return open_relative(parent, reference)
        return (await self.find(reference, versions, parent)).folder

    async def fetch(self, url: str, versions: VersionFilter = ANY_VERSION) -> Folder:
        """Download and unpack the archive at a URL or in a registry."""
        if not is_oci(url):
            return unpack(await download.download(url, MAX_PACKED, self.timeout), file_name(url))
        address, archive = await self.registries().pull(Address.parse(url), versions)
        self.on_pull(address)
        return unpack(archive, Path(address.short_name))

    def registries(self) -> "Registries":
        from kudo_py.packages.sources.oci.registry import Registries  # It loads aiohttp.

        return Registries(self.timeout, self.plain_http)

    async def releases(self) -> list[PackageRelease]:
        """Return every release that `find` accepts by name."""
        repository = await self._repository()
        listed = list(repository.index.releases) if repository else []
        taken = {release.name for release in listed}
        bundled = {} if self.repo else bundled_releases()
        return listed + [release for release in bundled if release.name not in taken]

    async def _named(self, name: str, versions: VersionFilter) -> LoadedPackage:
        releases = await self.releases()
        if not (release := versions.newest(name, releases)):
            raise KudoError(self._not_found(name, releases))
        repository = await self._repository()
        if repository and (entry := repository.index.releases.get(release)):
            return await repository.package(entry)
        return load_package(await resolve_bases(Folder.at(bundled_releases()[release]), self))

    async def _repository(self) -> Repository | None:
        known = read_repositories(self.home)
        if not (name := self.repo or known.context):
            return None
        if name not in self._opened:
            url = known.url_of(name)
            try:
                self._opened[name] = await Repository.at(url, self.timeout)
            except KudoError as error:
                fix = "" if self.repo else " To do without it, use `kudo repo context` or `remove`."
                raise KudoError(f'The repository "{name}" cannot be used. {error}{fix}') from None
        return self._opened[name]

    def _not_found(self, name: str, releases: list[PackageRelease]) -> str:
        places = [f'in the repository "{each}"' for each in self._opened]
        places += [] if self.repo else ["among the bundled operators"]
        if os.path.lexists(name):
            hint = f"For the one on disk, write ./{name}"
        else:
            hint = suggest(name, {release.name for release in releases})
            hint += "" if self._opened else " To add a repository, use `kudo repo add`."
        return f'There is no package "{name}" {" or ".join(places)}. {hint}'


def open_relative(parent: Folder | None, reference: str) -> Folder:
    """Open the package at a path relative to `parent`, which may be inside an archive."""
    if isinstance(parent, ArchivedFolder):
        return parent.open_relative(reference)
    return open_folder(parent.root / reference if parent else Path(reference))
