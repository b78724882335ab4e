"""Reads and writes the list of repositories in the home directory."""

from pathlib import Path
from typing import Self

from kudo_py import kyaml
from kudo_py.api.base import Model
from kudo_py.errors import KudoError, suggest
from kudo_py.packages.files.document import SourceFile, parse_strictly
from kudo_py.packages.files.folder import read_text, write_atomically

_FILE = "repository/repositories.yaml"


class NamedRepository(Model):
    name: str
    url: str


class Repositories(Model):
    """The content of repositories.yaml. `context` names the current repository."""

    repo_version: str = "v1"
    context: str = ""
    repositories: tuple[NamedRepository, ...] = ()

    def url_of(self, name: str) -> str:
        urls = {each.name: each.url for each in self.repositories}
        if name not in urls:
            hint = suggest(name, urls) if urls else "Add it with `kudo repo add`."
            raise KudoError(f'There is no repository "{name}". {hint}')
        return urls[name]

    def adding(self, name: str, url: str) -> Self:
        """Return the list with a new repository, which becomes the current one if none is."""
        if any(each.name == name for each in self.repositories):
            raise KudoError(
                f'The repository "{name}" already exists. Choose another name, or remove it first.'
            )
        repositories = (*self.repositories, NamedRepository(name=name, url=url))
        return self.replace(repositories=repositories, context=self.context or name)

    def removing(self, name: str) -> Self:
        self.url_of(name)
        others = tuple(each for each in self.repositories if each.name != name)
        return self.replace(
            repositories=others, context="" if self.context == name else self.context
        )

    def using(self, name: str) -> Self:
        self.url_of(name)
        return self.replace(context=name)


def read_repositories(home: Path) -> Repositories:
    path = home / _FILE
    if not path.exists():
        return Repositories()
    return parse_strictly(SourceFile(path, read_text(path)), Repositories)


def write_repositories(home: Path, repositories: Repositories) -> None:
    path = home / _FILE
    path.parent.mkdir(parents=True, exist_ok=True)
    text = kyaml.dump(repositories.model_dump(mode="json", by_alias=True))
    write_atomically(path, text.encode(), mode=0o600)  # A URL may hold a password.


def write_home(home: Path) -> None:
    """Create the home directory with no repository, keeping whatever is already there."""
    if not (home / _FILE).exists():
        write_repositories(home, Repositories())
