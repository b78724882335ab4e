"""`kudo package create`."""

from pathlib import Path

import click

from kudo_py.cli.arguments import options
from kudo_py.cli.arguments.package_finder import package_sources, plain_http_option
from kudo_py.cli.commands.package.verify import show_report
from kudo_py.cli.output.text import printable, warn
from kudo_py.errors import KudoError
from kudo_py.packages import load_package
from kudo_py.packages.authoring.packing import build_archive, check_archive
from kudo_py.packages.files.archive import archive_name
from kudo_py.packages.files.folder import Folder, write_atomically
from kudo_py.packages.flavours.bases import resolve_bases
from kudo_py.packages.verify import verify
from kudo_py.render import Renderer


@click.command()
@options.global_options
@options.folder_argument
@click.option(
    "-d",
    "--destination",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    metavar="FOLDER",
    help="The folder for the archive. The default is the current one.",
)
@click.option("-w", "--overwrite", is_flag=True, help="Replace an existing archive.")
@plain_http_option
@options.output_option
@options.asynchronous
async def create(folder: Path, destination: Path, overwrite: bool, output: str | None) -> None:
    """Verify the package in FOLDER, and make an archive of it.

    The same files always give the same bytes. Hidden files are left out, and a flavour's bases
    are included. With -o, standard output holds only what `kudo package verify` would print.

    \b
    Example:
      kudo package create ./my-operator --destination ./site
    """
    whole = await resolve_bases(Folder.at(folder), package_sources(None))
    async with Renderer() as renderer:
        show_report(await verify(whole, renderer), output)
    package = load_package(whole)
    path = destination / archive_name(*package.release)
    if path.exists() and not overwrite:
        raise KudoError(f"{path} already exists. Add --overwrite to replace it.")
    packed = build_archive(package, destination)
    for shortcoming in check_archive(packed, path):
        warn(shortcoming)
    destination.mkdir(parents=True, exist_ok=True)
    write_atomically(path, packed)
    click.echo(printable(f"Package created: {path}"), err=bool(output))
