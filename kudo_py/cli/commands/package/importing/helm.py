"""`kudo package import helm`."""

import asyncio
import shlex
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import click

from kudo_py.api.base import Json
from kudo_py.cli.arguments import changes, options
from kudo_py.cli.output.text import say, warn
from kudo_py.engine.spec.parsed_version import DEPLOY
from kudo_py.errors import KudoError, listing
from kudo_py.packages.files.archive import ArchivedFolder
from kudo_py.packages.files.chart import read_chart
from kudo_py.packages.files.download import is_url, without_password
from kudo_py.packages.importers.helm.conversion import (
    ImportedChart,
    import_chart,
    is_missing_value_error,
)
from kudo_py.packages.importers.writing import write_package
from kudo_py.packages.package import load_package
from kudo_py.render import Renderer, RenderError
from kudo_py.render.helm.files import ChartError, Files, encode_chart
from kudo_py.tasks.simulation.planned_objects import render_plan


@click.command()
@options.global_options
@click.argument("chart", callback=options.not_empty)
@click.option(
    "-d",
    "--destination",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="A new or empty folder for the package. The default is named after the chart.",
)
@click.option("--repo", metavar="URL", help="The chart repository in which CHART is a name.")
@click.option("--version", metavar="VERSION", help="Fetch this version, and not the newest.")
@click.option("--plain-http", is_flag=True, help="Connect to the OCI registry without TLS.")
@options.parameter_options
def helm(
    chart: str,
    destination: Path | None,
    repo: str | None,
    version: str | None,
    plain_http: bool,
    given: Json,
) -> None:
    """Make a package that holds a Helm chart, unmodified.

    CHART is a folder, an archive, or anything that `helm pull` accepts: a URL, an OCI reference,
    REPOSITORY/NAME, or a name with --repo. The chart is rendered once as a test. -p and -P give
    values for that test only.

    \b
    Examples:
      kudo package import helm ./podinfo --destination podinfo-package
      kudo package import helm podinfo --repo https://charts.example.com --version 6.7.1
      kudo package import helm oci://registry.example.com/charts/podinfo
    """
    # Both are slow to load, and `kudo package` lists this command.
    from kudo_py.packages.importers.helm.pulling import pull_chart
    from kudo_py.sandbox.download import helm_program

    is_local = not (repo or is_url(chart)) and _is_path(chart)
    flags = [f"--{key}={value}" for key, value in (("repo", repo), ("version", version)) if value]
    flags += ["--plain-http"] if plain_http else []
    if is_local and flags:
        raise click.UsageError(f"{chart} is on this machine, so {flags[0]} has no use.")
    program = helm_program(lambda line: click.echo(line, err=True))
    source: AbstractContextManager[Path] = nullcontext(Path(chart).resolve())
    if not is_local:
        source = pull_chart(program, chart, flags, options.request_timeout())
    try:
        with source as path:
            files = read_chart(path, within=path)
            encode_chart(files)
            package = import_chart(files, path.read_bytes() if path.is_file() else None)
    except ChartError as error:
        raise KudoError(f"The chart {without_password(chart)} {error}") from None
    destination = destination or Path(package.name)
    asyncio.run(_test_render(package, files, destination, given))
    write_package(destination, package.files)
    if package.lookups:
        warn(
            f"`lookup` is used in {listing(package.lookups, 3)}. It reads with the Instance's "
            "rights, so it needs a service account to see beyond the Instance's namespace."
        )
    say(f'Package "{package.name}" created in {destination}. To see what it takes:')
    say(f"  kudo package list parameters {shlex.quote(str(destination.absolute()))}")


def _is_path(chart: str) -> bool:
    """Return whether the chart is a local path.

    As in Helm, a file that exists wins, and only REPOSITORY/NAME can be anything else.
    """
    has_two_names = chart.count("/") == 1 and not chart.startswith((".", "/"))
    return Path(chart).exists() or not has_two_names or chart.endswith((".tgz", "/"))


async def _test_render(
    package: ImportedChart, chart: Files, destination: Path, given: Json
) -> None:
    """Render the imported package once. Only warn if the chart merely needs values."""
    contents = {destination / name: content for name, content in package.files.items()}
    loaded = load_package(ArchivedFolder(destination, destination, contents))
    instance, desired = changes.prepare_install("trial", loaded.parsed_version("default"), given)
    try:
        async with Renderer() as renderer:
            await render_plan(renderer, instance, desired, DEPLOY)
    except RenderError as error:
        if given or not is_missing_value_error(chart, error.problem):
            raise KudoError(
                f"The chart cannot be rendered, so nothing was written: {error.problem}\n"
                "Correct the chart, or if it needs values, give them with -p or -P."
            ) from None
        warn(f"The chart needs values before it can be installed: {error.problem}")
