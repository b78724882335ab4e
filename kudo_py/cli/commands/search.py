"""`kudo search`."""

import click

from kudo_py.cli.arguments import options
from kudo_py.cli.arguments.package_finder import package_sources, repo_option
from kudo_py.cli.output.text import say, show_table
from kudo_py.packages.versions import PackageRelease


@click.command()
@options.global_options
@click.argument("text", default="")
@repo_option
@click.option("-a", "--all-versions", is_flag=True, help="List all versions, not only the newest.")
@options.asynchronous
async def search(text: str, repo: str | None, all_versions: bool) -> None:
    """List the packages that can be installed by name and have TEXT in their name.

    \b
    Example:
      kudo search zoo --all-versions
    """
    releases = await package_sources(repo).releases()
    by_name: dict[str, list[PackageRelease]] = {}
    for release in sorted(releases, key=PackageRelease.sort_key, reverse=True):
        if text.casefold() in release.name.casefold():
            by_name.setdefault(release.name, []).append(release)
    rows = [
        (name, release.operator_version, release.app_version)
        for name in sorted(by_name)
        for release in by_name[name][: None if all_versions else 1]
    ]
    if rows:
        show_table(("Name", "Operator Version", "App Version"), rows)
    else:
        say("no operators found")
