"""Parses references of the form `oci://host/repository:tag@digest`."""

import re
from dataclasses import dataclass
from typing import Self

from kudo_py.errors import KudoError
from kudo_py.packages.files.download import without_password

SCHEME = "oci://"
DIGEST = re.compile("sha256:[0-9a-f]{64}")

_HOST = re.compile(r"([a-z0-9]([-.\w]*[a-z0-9])?|\[[0-9a-f:]+\])(:[0-9]{1,5})?", re.ASCII)
_PART = re.compile(r"[a-z0-9]+((\.|__?|-+)[a-z0-9]+)*")
_TAG = re.compile(r"\w[-.\w]{0,127}", re.ASCII)
_FORM = f"Write {SCHEME}HOST/REPOSITORY, and perhaps :TAG or @sha256:DIGEST after it."


def is_oci(reference: str) -> bool:
    return reference.lower().startswith(SCHEME)


def tag_for(version: str) -> str:
    """Return a version's tag, with `_` for `+` as in Helm.

    A tag cannot contain `+`, and a semantic version cannot contain `_`.
    """
    return version.replace("+", "_")


def version_in(tag: str) -> str:
    return tag.replace("_", "+")


@dataclass(frozen=True)
class Address:
    host: str
    repository: str
    tag: str = ""
    digest: str = ""
    """The digest, which overrides the tag. The tag is then only for people."""

    @classmethod
    def parse(cls, reference: str) -> Self:
        host, _, rest = reference[len(SCHEME) :].rstrip("/").partition("/")
        tagged, at, digest = rest.partition("@")
        repository, colon, tag = tagged.partition(":")
        address = cls(host.lower(), repository, tag_for(tag), digest)
        if not is_oci(reference) or not repository:
            problem = _FORM
        elif "@" in host or (at and "/" in digest):
            # A password may hold any character, so nothing before the last @ is shown.
            reference = SCHEME + reference.rpartition("@")[2]
            problem = "Leave out the user and the password, and use `docker login`."
        elif not _HOST.fullmatch(address.host):
            problem = f'"{host}" is not a host, or a host and a port.'
        elif not all(map(_PART.fullmatch, repository.split("/"))):
            problem = 'A repository has lower-case letters and digits, joined by "/.-_".'
        elif colon and not _TAG.fullmatch(address.tag):
            problem = 'A tag has 1 to 128 letters, digits and "_.-", and starts with no "." or "-".'
        elif at and not DIGEST.fullmatch(digest):
            problem = 'A digest is "sha256:" and 64 lower-case hexadecimal digits.'
        else:
            return address
        raise KudoError(f'"{without_password(reference)}" is not an OCI reference. {problem}')

    def at_version(self, version: str) -> Self:
        return self.parse(f"{SCHEME}{self.host}/{self.repository}:{version}")

    @property
    def short_name(self) -> str:
        return f"{self.repository.rpartition('/')[2]}{self.tag and ':'}{self.tag}"

    def __str__(self) -> str:
        tag, digest = self.tag and f":{self.tag}", self.digest and f"@{self.digest}"
        return f"{SCHEME}{self.host}/{self.repository}{tag}{digest}"


class RegistryError(Exception):
    """A reason, worded to follow "Cannot get ADDRESS: " or the like."""
