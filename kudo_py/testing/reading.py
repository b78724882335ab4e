"""Test files, from a disk or a URL."""

from pathlib import Path

from kudo_py.errors import KudoError
from kudo_py.packages.download import download, without_password
from kudo_py.testing.documents import Document, parse

SUFFIXES = (".yaml", ".yml", ".json")
MOST_BYTES = 16 * 1024 * 1024
_TOO_LARGE = f"It is larger than {MOST_BYTES // 1024**2} MiB. Split it."
_FETCH_SECONDS = 60


def read_file(path: Path) -> list[Document]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise KudoError(f"{path}: {_TOO_LARGE}")
        if not path.is_file():
            raise KudoError(f"{path}: It is not a regular file. Name a file of YAML.")
        return parse(path.read_bytes(), str(path))
    except OSError as error:
        raise KudoError(f"Cannot read {path}: {error.strerror}. Check its path.") from None


async def read_objects(reference: str, start: Path, *, recursive: bool = False) -> list[Document]:
    """From a URL, or from a file or folder relative to `start`."""
    if reference.startswith(("http://", "https://")):
        content = await download(reference, MOST_BYTES, _FETCH_SECONDS, "keep a copy in the suite")
        documents = parse(content, without_password(reference))
    elif (path := start / reference).is_dir():
        files = [each for each in files_in(path, recursive) if each.suffix.lower() in SUFFIXES]
        documents = [document for file in files for document in read_file(file)]
    else:
        documents = read_file(path)
    for document in documents:
        if document.is_settings:
            raise document.mistake(f"A {document.kind} has no effect in this file. Move it out.")
    return documents


def files_in(folder: Path, recursive: bool = False) -> list[Path]:
    found = folder.rglob("*") if recursive else folder.iterdir()
    return sorted(each for each in found if not (each.name.startswith(".") or each.is_dir()))
