"""The model of a repository's index.yaml."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from kudo_py.api.base import Model
from kudo_py.api.operator import Maintainer
from kudo_py.errors import KudoError
from kudo_py.packages.files.document import SourceFile, parse_strictly
from kudo_py.packages.files.findings import PackageError
from kudo_py.packages.files.folder import decode_text
from kudo_py.packages.package import LoadedPackage
from kudo_py.packages.versions import PackageRelease

INDEX = "index.yaml"


class IndexEntry(Model):
    name: str
    operator_version: str
    app_version: str = ""
    description: str = ""
    maintainers: tuple[Maintainer, ...] = ()
    urls: tuple[str, ...] = ()
    digest: str = ""
    removed: bool = False  # Only carried through a merge.

    @classmethod
    def from_package(cls, package: LoadedPackage, archive: bytes, url: str) -> Self:
        release, operator = package.release, package.operator.spec
        return cls(
            name=release.name,
            operator_version=release.operator_version,
            app_version=release.app_version,
            description=operator.description,
            maintainers=operator.maintainers,
            urls=(url,),
            digest=hashlib.sha256(archive).hexdigest(),
        )

    @property
    def release(self) -> PackageRelease:
        return PackageRelease(self.name, self.app_version, self.operator_version)


class Index(Model):
    api_version: str
    entries: dict[str, tuple[IndexEntry, ...] | None] = {}
    generated: str = ""

    @classmethod
    def from_entries(cls, entries: Iterable[IndexEntry], generated: str) -> Self:
        """Build an index, newest first. Of two entries for one release, the later wins."""
        latest = {entry.release: entry for entry in entries}
        by_name: dict[str, tuple[IndexEntry, ...]] = {}
        for release in sorted(latest, key=PackageRelease.sort_key, reverse=True):
            by_name[release.name] = (*by_name.get(release.name, ()), latest[release])
        return cls(api_version="v1", entries=dict(by_name), generated=generated)

    @property
    def releases(self) -> dict[PackageRelease, IndexEntry]:
        listed = [entry for entries in self.entries.values() for entry in entries or ()]
        return {entry.release: entry for entry in reversed(listed)}


def parse_index(content: bytes, origin: str) -> Index:
    try:
        return parse_strictly(SourceFile(Path(INDEX), decode_text(Path(INDEX), content)), Index)
    except PackageError as error:
        first = error.findings[0]
        raise KudoError(
            f"{origin} is not a repository's index. Line {first.line or 1}: {first.message}"
        ) from None
