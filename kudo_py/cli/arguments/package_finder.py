"""Finds the package that a command line names, and declares the flags that say where to look."""

import functools
from dataclasses import dataclass
from typing import Any

import click

from kudo_py.api.operator import Operator
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.cli.arguments import options
from kudo_py.cli.arguments.options import Command
from kudo_py.cli.cluster.resources import ClusterOptions
from kudo_py.cli.output.text import note, warn
from kudo_py.packages import LoadedPackage
from kudo_py.packages.sources.dependencies import ResolvedPackages, resolve_dependencies
from kudo_py.packages.sources.installed import InstalledPackages
from kudo_py.packages.sources.oci.address import Address
from kudo_py.packages.sources.resolver import PackageResolver
from kudo_py.packages.versions import VersionFilter
from kudo_py.render import Renderer


@dataclass(frozen=True)
class PackageFinder:
    """Finds packages in the repository and at the versions that the flags choose."""

    sources: PackageResolver
    versions: VersionFilter

    async def find(self, reference: str) -> LoadedPackage:
        """Load a package from a folder, an archive, a URL or a name."""
        package = await self.sources.find(reference, self.versions)
        if not self.versions.allow(package.release):
            warn(
                f"The package is {package.release}. --app-version and --operator-version choose "
                "only among the versions of a name, or of an oci:// reference with no tag."
            )
        return package

    async def find_family(
        self, reference: str, renderer: Renderer, in_cluster: ClusterOptions | None = None
    ) -> ResolvedPackages:
        """Load and check a package and its dependencies. With `in_cluster`, look only there."""
        if in_cluster:
            installed = await self._installed(in_cluster)
            package = await installed.find(reference, self.versions)
            return ResolvedPackages(await resolve_dependencies(package, installed), in_cluster=True)
        members = await resolve_dependencies(await self.find(reference), self.sources)
        return ResolvedPackages([await _check_package(member, renderer) for member in members])

    async def _installed(self, access: ClusterOptions) -> InstalledPackages:
        if self.sources.repo:
            raise click.UsageError("--in-cluster looks in no repository. Leave out --repo.")
        async with access.connect() as cluster:
            operators = await cluster.list_all(Operator)
            return InstalledPackages(
                cluster.namespace, operators, await cluster.list_all(OperatorVersion)
            )


package_argument = click.argument(
    "reference", metavar="PACKAGE", type=click.Path(readable=False), callback=options.not_empty
)
optional_package_argument = click.argument(
    "reference",
    metavar="[PACKAGE]",
    required=False,
    type=click.Path(readable=False),
    callback=options.not_empty,
)
in_cluster_option = click.option(
    "--in-cluster", is_flag=True, help="Look for the name among the namespace's OperatorVersions."
)
repo_option = options.name_option(
    "--repo", help="Look only in this repository. The default is the current one, then the bundle."
)


def _store_plain_http(context: click.Context, _option: click.Parameter, value: bool) -> None:
    context.meta["kudo.plain_http"] = value


plain_http_option = click.option(
    "--plain-http",
    is_flag=True,
    expose_value=False,
    callback=_store_plain_http,
    help="Allow an OCI registry that has no TLS. A registry on loopback needs no flag.",
)


def package_sources(repo: str | None) -> PackageResolver:
    """Return a resolver that follows the running command's flags."""
    plain_http = click.get_current_context().meta.get("kudo.plain_http", False)
    return PackageResolver(
        options.home(), repo, options.request_timeout(), plain_http, _report_pull
    )


def _report_pull(address: Address) -> None:
    note(f"Pulled {address}")


def finder_options(command: Command) -> Command:
    """Add the flags that choose a package, and pass the command a `finder`.

    The command needs `global_options` or `cluster_options` too.
    """

    @repo_option
    @plain_http_option
    @click.option(
        "--app-version",
        default="",
        metavar="VERSION",
        help="Choose exactly this appVersion of a name or an untagged oci:// reference.",
    )
    @click.option(
        "--operator-version",
        default="",
        metavar="VERSION",
        help="Choose exactly this operatorVersion of a name or an untagged oci:// reference. "
        "The default is the newest.",
    )
    @functools.wraps(command)
    def run(repo: str | None, app_version: str, operator_version: str, **rest: Any) -> None:
        command(
            finder=PackageFinder(
                package_sources(repo), VersionFilter(app_version, operator_version)
            ),
            **rest,
        )

    return run


async def _check_package(package: LoadedPackage, renderer: Renderer) -> LoadedPackage:
    """Check a package, and print its warnings."""
    package = await package.check_templates(renderer)
    for warning in package.warnings:
        warn(str(warning))
    return package
