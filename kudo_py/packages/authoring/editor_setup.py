"""Putting the schemas where an editor finds them: beside the package, since we have no web site."""

import re
from codecs import BOM_UTF8
from pathlib import Path
from stat import S_IMODE

from kudo_py.errors import KudoError
from kudo_py.packages.authoring.editor_schemas import MODELS, file_name, schema_text
from kudo_py.packages.files.folder import Folder
from kudo_py.packages.files.writing import write_whole

SCHEMAS = ".kudo"  # Hidden, so that archives leave it out.

_ANY_MODELINE = re.compile(r"^[ \t]*#[ \t]*yaml-language-server[ \t]*:.*\$schema=(\S+)", re.M)


def schema_path(stem: str) -> str:
    return f"./{SCHEMAS}/{file_name(stem)}"


def modeline(stem: str) -> str:
    return f"# yaml-language-server: $schema={schema_path(stem)}"


def write_schemas(folder: Path) -> list[Path]:
    written = []
    for stem in MODELS:
        path = folder / schema_path(stem)
        if not path.resolve().is_relative_to(folder.resolve() / SCHEMAS):
            raise KudoError(f"{path} is a link, or inside one. Remove the link.")
        path.parent.mkdir(exist_ok=True)
        write_whole(path, schema_text(stem).encode())
        written.append(path)
    return written


def schema_named_by(folder: Folder, path: Path) -> str | None:
    return found[1] if (found := _ANY_MODELINE.search(folder.read(path))) else None


def add_modeline(path: Path) -> None:
    """In the file's own line endings, and after its byte-order mark."""
    content, mode = path.read_bytes(), S_IMODE(path.stat().st_mode)
    text = content.removeprefix(BOM_UTF8)
    ending = found[0] if (found := re.search(rb"\r\n?|\n", text)) else b"\n"
    mark = content[: len(content) - len(text)]
    write_whole(path, mark + modeline(path.stem).encode() + ending + text, mode)
    path.chmod(mode)  # Whatever the umask is.
