"""Reads test files from disk or from a URL."""

from copy import deepcopy
from pathlib import Path

from kudo_py.api.base import Json
from kudo_py.errors import KudoError
from kudo_py.packages.files.download import download, without_password
from kudo_py.testing.documents import YamlDocument, decoded, parse

SUFFIXES = (".yaml", ".yml", ".json")
MAX_BYTES = 16 * 1024 * 1024
_TOO_LARGE = f"It is larger than {MAX_BYTES // 1024**2} MiB. Split it."
_FETCH_SECONDS = 60
_TEMPLATES = (".gotmpl.yaml", ".gotmpl.yml")
_IF_UNSET = "There are `.Namespace`, and `.Vars.NAME` for each --template-var NAME=VALUE."


def read_file(path: Path, template_data: Json | None = None) -> list[YamlDocument]:
    """Read a file's documents. With `template_data`, a .gotmpl.yaml file is rendered first."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise KudoError(f"{path}: {_TOO_LARGE}")
        if not path.is_file():
            raise KudoError(f"{path}: It is not a regular file. Name a file of YAML.")
        content = path.read_bytes()
    except OSError as error:
        raise KudoError(f"Cannot read {path}: {error.strerror}. Check its path.") from None
    if template_data is not None and path.name.lower().endswith(_TEMPLATES):
        content = _rendered(content, str(path), template_data)
    return parse(content, str(path))


def _rendered(content: bytes, source: str, data: Json) -> bytes:
    from kudo_py.render.go.plain import render_plain  # It is slow to load, and seldom needed.

    # A copy, since Sprig's `set` would reach other files.
    text = render_plain(decoded(content, source), source, deepcopy(data), _IF_UNSET)
    return text.encode(errors="surrogateescape")


async def read_objects(
    reference: str, start: Path, *, recursive: bool = False, template_data: Json | None = None
) -> list[YamlDocument]:
    """Read the objects at a URL, or in a file or folder relative to `start`."""
    if reference.startswith(("http://", "https://")):
        content = await download(reference, MAX_BYTES, _FETCH_SECONDS, "keep a copy in the suite")
        documents = parse(content, without_password(reference))
    elif (path := start / reference).is_dir():
        files = [each for each in files_in(path, recursive) if each.suffix.lower() in SUFFIXES]
        documents = [document for file in files for document in read_file(file, template_data)]
    else:
        documents = read_file(path, template_data)
    for document in documents:
        if document.is_settings:
            raise document.error_at(f"A {document.kind} has no effect in this file. Move it out.")
    return documents


def files_in(folder: Path, recursive: bool = False) -> list[Path]:
    found = folder.rglob("*") if recursive else folder.iterdir()
    return sorted(each for each in found if not (each.name.startswith(".") or each.is_dir()))
