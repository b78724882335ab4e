"""Packs and unpacks a package's .tgz. It is read in memory and never extracted to disk."""

import gzip
import io
import posixpath
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path, PurePosixPath

from kudo_py import tars
from kudo_py.errors import KudoError
from kudo_py.packages.files.findings import Finding, PackageError
from kudo_py.packages.files.folder import (
    MAX_BASES,
    MAX_BYTES,
    TEMPLATES,
    TOO_LARGE,
    Folder,
    decode_text,
    is_hidden,
    link_bases,
)

MIB = 1024 * 1024
MAX_PACKED = 16 * MIB
MAX_UNPACKED = 32 * MIB
MAX_ENTRIES = 10_000
BASES = ".bases"
"""The folder of a flavour's bases: `.bases/1` is its base, `.bases/2` the base of that, etc."""
_OPERATOR_FILES = ("operator.yaml", "operator.yml")
_RECREATE_HINT = "Get it again, or make it again with `kudo package create`."


@dataclass(frozen=True)
class ArchivedFolder(Folder):
    """A package folder inside an archive.

    Its paths start with the archive's name, as if that were a folder, and only name files.
    """

    archive: Path
    files: Mapping[Path, bytes] = field(repr=False)

    def has(self, path: Path) -> bool:
        return path in self.files

    def top_names(self) -> list[str]:
        return sorted(path.name for path in self.files if path.parent == self.root)

    def template_names(self) -> Iterator[str]:
        top = self.root / TEMPLATES
        below = (path.relative_to(top) for path in self.files if top in path.parents)
        return (path.as_posix() for path in sorted(below) if not any(map(is_hidden, path.parts)))

    def every_file(self) -> Iterator[Path]:
        below = (path.relative_to(self.root) for path in self.files if self.root in path.parents)
        return (self.root / path for path in sorted(below) if not any(map(is_hidden, path.parts)))

    def size_of(self, path: Path) -> int:
        return len(self.files[path])

    def read_bytes(self, path: Path) -> bytes:
        return self.files[path]

    def read(self, path: Path) -> str:
        if len(self.files[path]) > MAX_BYTES:
            raise PackageError([Finding(path, 0, f"The file {TOO_LARGE}")])
        return decode_text(path, self.files[path])

    def open_relative(self, reference: str) -> Folder:
        """Open a folder or an archive in the same archive. As in KUDO, `..` stops at its root."""
        here = self.root.relative_to(self.archive).as_posix()
        path = self.archive / posixpath.normpath(posixpath.join("/", here, reference)).lstrip("/")
        if self.has(path):
            return unpack(self.files[path], path)
        if not any(self.has(path / name) for name in _OPERATOR_FILES):
            raise KudoError(
                f'The archive {self.archive} holds no package at "{reference}". Move that package '
                "into the folder that the archive is made from, or refer to it by name."
            )
        return _with_packed_bases(ArchivedFolder(path, self.archive, self.files))


def archive_name(name: str, app_version: str, version: str) -> str:
    versions = "_".join(filter(None, (app_version, version)))
    return f"{name}-{versions}.tgz".replace("/", "-")


def pack(files: Mapping[str, bytes]) -> bytes:
    """Return a .tgz whose bytes depend only on names and contents, not on times, modes or order."""
    packed = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=packed, mode="wb", mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w", format=tarfile.PAX_FORMAT, encoding="utf-8") as tar,
    ):
        for name in sorted(files):
            entry = tarfile.TarInfo(name)
            entry.size = len(files[name])
            tar.addfile(entry, io.BytesIO(files[name]))
    return packed.getvalue()


def read_archive(path: Path) -> bytes:
    """Read an archive's bytes, stopping just past the size limit, which `unpack` then reports."""
    with path.open("rb") as file:
        return file.read(MAX_PACKED + 1)


def unpack(packed: bytes, archive: Path) -> Folder:
    """Return the package in an archive, which may have one folder around it.

    `archive` names it in messages.
    """
    try:
        files = {archive / name: content for name, content in _files(_decompress(packed))}
    except _RejectedError as rejection:
        raise KudoError(f"The archive {archive} {rejection}") from None
    except (OSError, EOFError, ValueError, tarfile.TarError, zlib.error) as error:
        raise KudoError(f"The archive {archive} is corrupt ({error}). {_RECREATE_HINT}") from None
    roots = {path.parent for path in files if path.name in _OPERATOR_FILES}
    wrappers = [root for root in roots if root.parent == archive]
    if archive not in roots and len(wrappers) != 1:
        raise KudoError(f"The archive {archive} has no operator.yaml at its root. {_RECREATE_HINT}")
    root = archive if archive in roots else wrappers[0]
    return _with_packed_bases(ArchivedFolder(root, archive, files))


def _with_packed_bases(folder: ArchivedFolder) -> Folder:
    def is_package(root: Path) -> bool:
        return any(folder.has(root / name) for name in _OPERATOR_FILES)

    roots = (folder.root / BASES / str(number) for number in range(1, MAX_BASES + 1))
    return link_bases(
        [folder, *(replace(folder, root=root) for root in takewhile(is_package, roots))]
    )


class _RejectedError(Exception):
    """Why an archive is rejected, worded to follow its name."""


def _decompress(packed: bytes) -> bytes:
    if len(packed) > MAX_PACKED:
        raise _RejectedError(f"is larger than the limit of {MAX_PACKED // MIB} MiB.")
    if not packed.startswith(b"\x1f\x8b"):
        raise _RejectedError(f"is not a gzipped tar. {_RECREATE_HINT}")
    with gzip.GzipFile(fileobj=io.BytesIO(packed)) as stream:
        plain = stream.read(MAX_UNPACKED + 1)
    if len(plain) > MAX_UNPACKED:
        raise _RejectedError(f"expands past the limit of {MAX_UNPACKED // MIB} MiB.")
    return plain


def _files(plain: bytes) -> Iterator[tuple[PurePosixPath, bytes]]:
    for count, (entry, content) in enumerate(tars.entries(plain), 1):
        path, shown = PurePosixPath(entry.name), entry.name[:200]
        if count > MAX_ENTRIES:
            raise _RejectedError(f"has more than the limit of {MAX_ENTRIES} entries.")
        if path.is_absolute() or ".." in path.parts:
            raise _RejectedError(f'has a path that leads out of it: "{shown}". {_RECREATE_HINT}')
        if entry.issym() or entry.islnk():
            raise _RejectedError(f'has a link: "{shown}". {_RECREATE_HINT}')
        if entry.isdir():
            continue
        # A sparse file would expand once more, past the limit.
        if not entry.isfile() or entry.issparse():
            raise _RejectedError(f'has "{shown}", which is not a regular file. {_RECREATE_HINT}')
        yield path, content
