"""The package that a command line names, and the flags that say where to look."""

import functools
from dataclasses import dataclass
from typing import Any

import click

from kudo_py.cli import options
from kudo_py.cli.options import Command
from kudo_py.cli.text import warn
from kudo_py.packages import Package
from kudo_py.packages.sources import Sources
from kudo_py.packages.versions import Versions


@dataclass(frozen=True)
class Lookup:
    sources: Sources
    versions: Versions

    async def find(self, reference: str) -> Package:
        """From a folder, an archive, a URL or a name."""
        package = await self.sources.find(reference, self.versions)
        if not self.versions.allow(package.release):
            warn(
                f"The package is {package.release}. --app-version and --operator-version choose "
                "only among the versions of a name."
            )
        return package


package_argument = click.argument("reference", metavar="PACKAGE", callback=options.not_empty)
repo_option = options.name_option(
    "--repo", help="Look only in this repository. By default the current one, then the bundle."
)


def sources(repo: str | None) -> Sources:
    return Sources(options.home(), repo, options.request_timeout())


def lookup_options(command: Command) -> Command:
    """Passes `lookup`. The command needs `global_options` or `cluster_options` too."""

    @repo_option
    @click.option(
        "--app-version", default="", metavar="VERSION", help="For a name: exactly this appVersion."
    )
    @click.option(
        "--operator-version",
        default="",
        metavar="VERSION",
        help="For a name: exactly this operatorVersion. By default the newest.",
    )
    @functools.wraps(command)
    def run(repo: str | None, app_version: str, operator_version: str, **rest: Any) -> None:
        command(lookup=Lookup(sources(repo), Versions(app_version, operator_version)), **rest)

    return run
