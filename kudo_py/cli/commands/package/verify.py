"""`kudo package verify`."""

from pathlib import Path

import click

from kudo_py.cli.arguments import options
from kudo_py.cli.arguments.package_finder import package_sources, plain_http_option
from kudo_py.cli.output.formats import format_data
from kudo_py.cli.output.text import say
from kudo_py.errors import KudoError
from kudo_py.packages import verify as linter
from kudo_py.packages.files.download import is_url
from kudo_py.packages.sources.resolver import open_folder
from kudo_py.render import Renderer


def _parse_checks(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> list[str]:
    choice = click.Choice(linter.PARAM_CHECKS)
    names = (name.strip() for each in given for name in each.split(","))
    return [choice.convert(name, option, context) for name in names if name]


@click.command()
@options.global_options
@click.argument("path", type=click.Path())
@click.option(
    "--param-checks",
    multiple=True,
    metavar="CHECKS",
    callback=_parse_checks,
    help="Also check the texts that describe parameters. Separate any of these with commas: "
    f"{', '.join(linter.PARAM_CHECKS)}.",
)
@plain_http_option
@options.output_option
@options.asynchronous
async def verify(path: str, param_checks: list[str], output: str | None) -> None:
    """List every error and warning in a package, each with its file and line.

    PATH is a folder, an archive, a URL or an oci:// reference. Only errors make it fail.

    \b
    Example:
      kudo package verify ./operator --param-checks desc,type
    """
    folder = await package_sources(None).fetch(path) if is_url(path) else open_folder(Path(path))
    async with Renderer() as renderer:
        report = await linter.verify(folder, renderer, param_checks, package_sources(None))
    show_report(report, output)


def show_report(report: linter.Report, output: str | None) -> None:
    """Print a verification report, and fail if the package is not valid."""
    errors, warnings = (list(map(str, each)) for each in (report.errors, report.warnings))
    if output:
        whole = {"errors": errors, "warnings": warnings, "valid": report.valid}
        click.echo(format_data(whole, output), nl=False)
    else:
        for heading, lines in (("Warnings", warnings), ("Errors", errors)):
            for line in (heading, *lines) if lines else ():
                say(line)
    if errors:
        plural = "s" * (len(errors) > 1)
        raise KudoError(f"found {len(errors)} package verification error{plural}")
    if not output:
        say("package is valid")
