"""`kudo repo`."""

from datetime import UTC, datetime
from pathlib import Path

import click

from kudo_py import kyaml
from kudo_py.cli.arguments import options
from kudo_py.cli.output.text import say, show_table
from kudo_py.errors import KudoError
from kudo_py.packages.files.download import parse_url, without_password
from kudo_py.packages.files.folder import write_atomically
from kudo_py.packages.sources.home import read_repositories, write_repositories
from kudo_py.packages.sources.index import INDEX, Index, IndexEntry
from kudo_py.packages.sources.repository import Repository, index_archives


@click.group()
def repo() -> None:
    """Choose the repositories that packages come from, or make one."""


@repo.command()
@options.global_options
@click.argument("name", callback=options.not_empty)
@click.argument("url")
@click.option("-f", "--skip-check", is_flag=True, help="Do not try to read its index.")
@options.asynchronous
async def add(name: str, url: str, skip_check: bool) -> None:
    """Add the repository whose index.yaml is below URL.

    It becomes the current repository if there is none.

    \b
    Example:
      kudo repo add ours https://packages.example.com/kudo
    """
    known = read_repositories(options.home()).adding(name, url)
    parse_url(url)
    if not skip_check:
        await Repository.at(url, options.request_timeout())
    write_repositories(options.home(), known)
    say(f'"{name}" has been added to your repositories')


@repo.command("list")
@options.global_options
def list_() -> None:
    """List the repositories, with * before the current one."""
    known = read_repositories(options.home())
    rows = [
        (("*" if each.name == known.context else "") + each.name, without_password(each.url))
        for each in known.repositories
    ]
    show_table(("NAME", "URL"), rows)


@repo.command()
@options.global_options
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def remove(names: tuple[str, ...]) -> None:
    """Remove repositories from the list. Also called `rm`."""
    known = read_repositories(options.home())
    for name in dict.fromkeys(names):
        known = known.removing(name)
    write_repositories(options.home(), known)
    for name in dict.fromkeys(names):
        say(f'"{name}" has been removed from your repositories')


repo.add_command(click.Command("rm", callback=remove.callback, params=remove.params, hidden=True))


@repo.command()
@options.global_options
@click.argument("name")
def context(name: str) -> None:
    """Make NAME the current repository, which is used without --repo."""
    write_repositories(options.home(), read_repositories(options.home()).using(name))


@repo.command()
@options.global_options
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--url",
    metavar="URL",
    help="The URL at which FOLDER will be served. Without it, URLs are relative to the index.",
)
@options.name_option("--url-repo", help="Use this repository's URL as --url.")
@click.option("--merge", metavar="URL", help="Also list what the index below this URL lists.")
@options.name_option("--merge-repo", help="Use this repository's URL as --merge.")
@click.option("-w", "--overwrite", is_flag=True, help="Replace an existing index.yaml.")
@options.asynchronous
async def index(
    folder: Path,
    url: str | None,
    url_repo: str | None,
    merge: str | None,
    merge_repo: str | None,
    overwrite: bool,
) -> None:
    """Write an index.yaml for the .tgz archives in FOLDER.

    In a merge, the archives in FOLDER win over entries for the same versions.

    \b
    Example:
      kudo repo index ./site --overwrite
    """
    base, other = (
        _url_from_flags("--url", url, url_repo),
        _url_from_flags("--merge", merge, merge_repo),
    )
    path = folder / INDEX
    if path.exists() and not overwrite:
        raise KudoError(f"{path} already exists. Add --overwrite to replace it.")
    entries = index_archives(folder, base)
    merged: list[IndexEntry] = []
    if other:
        merged = (await Repository.at(other, options.request_timeout())).portable_entries()
    if not (entries or merged):
        raise KudoError(f"{folder} has no .tgz archives. Make them with `kudo package create`.")
    made = Index.from_entries([*merged, *entries], f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}")
    write_atomically(path, kyaml.dump(made.to_json()).encode())
    say(f"index {path} created.")


def _url_from_flags(flag: str, url: str | None, name: str | None) -> str | None:
    if url is not None and name:
        raise click.UsageError(f"Give {flag} or {flag}-repo, not both.")
    if url is not None:
        parse_url(url)
    return read_repositories(options.home()).url_of(name) if name else url
