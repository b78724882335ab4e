"""A chart as files by path, and as the one text that an OperatorVersion stores.

Archives are read in memory, and only a fresh one of these files ever reaches helm.
"""

import base64
import gzip
import io
import posixpath
import re
import tarfile
import zlib
from collections.abc import Mapping
from functools import reduce
from typing import Any

from kudo_py import kyaml, tars
from kudo_py.errors import KudoError
from kudo_py.kyaml.layering import overlaid
from kudo_py.render.limits import MIB

Files = Mapping[str, bytes]

# In base64 this leaves a package 90 of its 1024 KiB.
MAX_STORED = 700 * 1024
MAX_UNPACKED = 32 * MIB
MAX_FILES = 10_000

_SUBCHART_ARCHIVE = re.compile(r"(charts/[^/]+/)*charts/[^/_.][^/]*\.tgz")
_MAX_SUBCHART_DEPTH = 10
_SLIM_DOWN = "Leave out what it does not need with .helmignore, or install its CRDs apart from it."
TOO_LARGE = (
    f"has more than the limit of {MAX_UNPACKED // MIB} MiB or {MAX_FILES} files. {_SLIM_DOWN}"
)


class ChartError(KudoError):
    """A mistake in a chart. Its message continues a sentence that starts with the chart's name."""


def unpacked(archive: bytes) -> dict[str, bytes]:
    """Return the files of a .tgz or a .tar.xz. As in Helm, the top folder is dropped."""
    import lzma  # Some Pythons are built without it, and only a chart needs it.

    opener: Any = gzip.open if archive.startswith(b"\x1f\x8b") else lzma.open
    try:
        with opener(io.BytesIO(archive)) as stream:
            plain = stream.read(MAX_UNPACKED + 1)
        if len(plain) > MAX_UNPACKED:
            raise ChartError(TOO_LARGE)
        return _files_in(plain)
    except (OSError, EOFError, ValueError, tarfile.TarError, zlib.error, lzma.LZMAError) as error:
        raise ChartError(
            f"is not a sound archive ({error}). Make it again with `helm package`."
        ) from None


def flattened(files: Files) -> dict[str, bytes]:
    """Return the files with each subchart's archive unpacked, so that checks see them all."""
    result, size = dict(files), sum(map(len, files.values()))
    for _ in range(_MAX_SUBCHART_DEPTH):
        archives = list(filter(_SUBCHART_ARCHIVE.fullmatch, result))
        if not archives:
            return result
        for name in archives:
            try:
                inner = unpacked(result.pop(name))
            except ChartError as error:
                raise ChartError(f"has {name}, which {error}") from None
            result |= {f"{name}.d/{path}": content for path, content in inner.items()}
            size += sum(map(len, inner.values()))
            if size > MAX_UNPACKED or len(result) > MAX_FILES:
                raise ChartError(TOO_LARGE)
    raise ChartError(f"has subcharts more than {_MAX_SUBCHART_DEPTH} deep. Flatten them.")


def encode_chart(files: Files) -> str:
    """Return the chart as an OperatorVersion stores it: a .tar.xz in base64.

    xz finds what the subcharts have in common, for which gzip's window is too small.
    """
    import lzma

    plain, compressor, packed = tarred(flattened(files)), lzma.LZMACompressor(), b""
    for start in range(0, len(plain), MIB):
        packed += compressor.compress(plain[start : start + MIB])
        if len(packed) > MAX_STORED:
            break
    packed += compressor.flush()
    if len(packed) > MAX_STORED:
        limit = f"{MAX_STORED // 1024} KiB"
        raise ChartError(f"is too large to store: the limit is {limit}, compressed. {_SLIM_DOWN}")
    return base64.b64encode(packed).decode()


def decode_chart(text: str) -> dict[str, bytes]:
    """Return the files of a chart that `encode_chart` wrote."""
    try:
        archive = base64.b64decode(text)
    except ValueError:
        raise ChartError("is not base64. Install the package again.") from None
    return flattened(unpacked(archive))


def tarred(files: Files) -> bytes:
    plain = io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w", encoding="utf-8") as tar:
        for name in sorted(files):
            entry = tarfile.TarInfo(f"chart/{name}")
            entry.size = len(files[name])
            tar.addfile(entry, io.BytesIO(files[name]))
    return plain.getvalue()


def is_template(name: str) -> bool:
    return re.match(r"(charts/[^/]+/)*templates/", name) is not None


def text_of(files: Files, name: str) -> str:
    return files.get(name, b"").decode("utf-8-sig", errors="replace")


def default_values(files: Files) -> dict[str, Any]:
    return map_in(files, "values.yaml")


def map_in(files: Files, name: str, *, keep_spelling: bool = False) -> dict[str, Any]:
    """Return the map in one of the chart's YAML files, with its documents merged."""
    try:
        documents = kyaml.load_all(
            text_of(files, name), source=name, allow_duplicates=True, keep_spelling=keep_spelling
        )
    except kyaml.YamlError as error:
        raise ChartError(f"has a mistake in {error}") from None
    if not all(isinstance(each, dict | None) for each in documents):
        raise ChartError(f"has a {name} that is not a map. Correct it.")
    return reduce(overlaid, filter(None, documents), {})


def _files_in(plain: bytes) -> dict[str, bytes]:
    files = {}
    for count, (entry, content) in enumerate(tars.entries(plain)):
        name = posixpath.normpath(entry.name.replace("\\", "/")).partition("/")[2]
        if count > MAX_FILES:
            raise ChartError(TOO_LARGE)
        if entry.isdir():
            continue
        if not entry.isfile() or entry.issparse() or not name or ".." in name.split("/"):
            raise ValueError(f'"{entry.name[:200]}" is not a plain file in its folder')
        files[name] = content
    return files
