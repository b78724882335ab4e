"""Parses version numbers, and chooses among the releases of a package."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Self

from semver import Version

from kudo_py.api.operator_version import OperatorVersionSpec
from kudo_py.errors import KudoError, listing


def parse_version(text: str) -> Version | None:
    """Parse a semantic version, also accepting `1.13`, `v1.13.0` and `22.04`; else return None."""
    unpadded = re.sub(r"(?<![^.])0+(?=[0-9])", "", text.removeprefix("v"))
    try:
        return Version.parse(unpadded, optional_minor_and_patch=True)
    except ValueError:
        return None


class PackageRelease(NamedTuple):
    """One version of a package."""

    name: str
    app_version: str
    operator_version: str

    @classmethod
    def from_spec(cls, spec: OperatorVersionSpec) -> Self:
        return cls(spec.operator.name, spec.app_version, spec.version)

    def __str__(self) -> str:
        application = f" (appVersion {self.app_version})" if self.app_version else ""
        return f"{self.name} {self.operator_version}{application}"

    def sort_key(self) -> tuple[object, ...]:
        """Return a key that sorts from oldest to newest: by appVersion, then operatorVersion."""
        return _rank(self.app_version), _rank(self.operator_version), self


def _rank(text: str) -> tuple[bool, Version | str]:
    """Return a sort key in which other text comes before every semantic version."""
    version = parse_version(text)
    return (False, text) if version is None else (True, version)


class VersionFilter(NamedTuple):
    """The exact versions that a release must have. Empty text allows any."""

    app_version: str = ""
    operator_version: str = ""

    def __str__(self) -> str:
        keys = zip(("appVersion", "operatorVersion"), self, strict=True)
        return " and ".join(f'{key} "{text}"' for key, text in keys if text)

    def allow(self, release: PackageRelease) -> bool:
        return all(want in ("", has) for want, has in zip(self, release[1:], strict=True))

    def newest(self, name: str, releases: Iterable[PackageRelease]) -> PackageRelease | None:
        """Return the newest allowed release of that name, or None if none has the name.

        Raise if some have the name and none has the right versions.
        """
        named = sorted(
            (each for each in releases if each.name == name), key=PackageRelease.sort_key
        )[::-1]
        for release in named:
            if self.allow(release):
                return release
        if not named:
            return None
        raise KudoError(
            f'No version of "{name}" has {self}. Choose from: {listing(map(str, named))}.'
        )


ANY_VERSION = VersionFilter()
