"""Edits a package's folder, writing a change only if it adds no error."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from stat import S_IMODE
from typing import Any

from kudo_py.errors import KudoError, listing
from kudo_py.packages.authoring.appending import append_entries
from kudo_py.packages.contents import PackageContents, read_contents
from kudo_py.packages.files.findings import Finding, PackageError
from kudo_py.packages.files.folder import TEMPLATES, Folder, decode_text, write_atomically


def find_package_folder() -> Path:
    """Return the current folder if it is a package, or else its only subfolder that is."""
    for pattern in ("operator.y*ml", "*/operator.y*ml"):
        folders = sorted({file.parent for file in Path().glob(pattern)})
        if len(folders) > 1:
            raise KudoError(
                f"There are several packages here: {listing(map(str, folders))}. Go into one."
            )
        if folders:
            return folders[0]
    raise KudoError(
        "There is no operator.yaml here, nor in a subfolder. "
        "Go to a package's folder, or make one with `kudo package new`."
    )


def add_entries(
    folder: Folder,
    stem: str,
    key: str,
    more: list[Any] | dict[str, Any],
    templates: Mapping[str, str] | None = None,
) -> list[Path]:
    """Add entries to a main file, create the absent `templates`, and return the files written."""
    before = _all_errors(read_contents(folder))
    path = folder.main_file(stem)
    exists = path.exists()  # A flavour may have had no params.yaml.
    wanted = {folder.template_path(name): text for name, text in (templates or {}).items()}
    files = {each: text for each, text in wanted.items() if not each.exists()}
    # It comes last, so that it never names a template which could not be written.
    files[path] = append_entries(path, path.read_bytes().decode() if exists else "", key, more)
    after = _all_errors(read_contents(_Draft(folder.root, files, base=folder.base)))
    if len(after) > len(before):
        known = {finding.message for finding in before}
        new = PackageError(finding for finding in after if finding.message not in known)
        raise KudoError(f"Nothing is changed, since this would add a mistake.\n{new}")
    mode = S_IMODE((path if exists else folder.main_file("operator")).stat().st_mode)
    for each, text in files.items():
        each.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(each, text.encode(), mode)
    path.chmod(mode)  # Whatever the umask is.
    return list(files)


def _all_errors(contents: PackageContents) -> list[Finding]:
    return [*contents.errors, *contents.tolerated_errors]


@dataclass(frozen=True)
class _Draft(Folder):
    """The folder as it would be after the edit."""

    files: Mapping[Path, str]

    def has(self, path: Path) -> bool:
        return path in self.files or super().has(path)

    def template_names(self) -> Iterator[str]:
        top = self.root / TEMPLATES
        yield from super().template_names()
        yield from (path.relative_to(top).as_posix() for path in self.files if top in path.parents)

    def read(self, path: Path) -> str:
        return (
            decode_text(path, self.files[path].encode())
            if path in self.files
            else super().read(path)
        )
