"""Writes the first files of a new package: those in `starter/`, with the author's own heading."""

from collections.abc import Iterator
from pathlib import Path

from kudo_py.api.base import API_VERSION
from kudo_py.errors import KudoError
from kudo_py.packages.authoring.editor_schemas import modeline, write_schemas
from kudo_py.packages.files.block_yaml import dump_block
from kudo_py.packages.files.folder import Folder, write_atomically

_STARTER = Folder(Path(__file__).with_name("starter"))
_MAIN_FILES = ("operator.yaml", "params.yaml")


def check_destination(folder: Path, overwrite: bool) -> None:
    """Raise if the path is a file, or a folder with files that may not be overwritten."""
    if folder.is_file():
        raise KudoError(f'"{folder}" is a file. Move it, or add --interactive to choose a folder.')
    if not overwrite and folder.is_dir() and any(folder.iterdir()):
        raise KudoError(
            f'The folder "{folder}" already exists. Add --overwrite to replace its operator.yaml, '
            "or --interactive to choose another."
        )


def write_scaffold(folder: Path, identity: dict[str, str]) -> list[Path]:
    """Write the starter files, and return the existing files that were kept.

    Only operator.yaml and the schemas are replaced.
    """
    kept = []
    for name, text in _files(identity):
        path = folder / name
        if name in _MAIN_FILES and path.with_suffix(".yml").exists():
            path = path.with_suffix(".yml")
        if path.exists() and name != "operator.yaml":
            kept.append(path)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, text.encode())
    write_schemas(folder)
    return kept


def _files(identity: dict[str, str]) -> Iterator[tuple[str, str]]:
    given = {key: value for key, value in identity.items() if value}
    heading = dump_block({"apiVersion": API_VERSION, **given, "templateEngine": "jinja"})
    for path in _STARTER.every_file():
        name, text = path.relative_to(_STARTER.root).as_posix(), _STARTER.read(path)
        text = f"{heading}\n{text}" if name == "operator.yaml" else text
        yield name, f"{modeline(path.stem)}\n{text}" if name in _MAIN_FILES else text
