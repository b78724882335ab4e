"""`kudo package import cnab`."""

import shlex
from pathlib import Path

import click

from kudo_py.cli.arguments import options
from kudo_py.cli.output.text import say, warn
from kudo_py.packages.importers.cnab.conversion import import_bundle
from kudo_py.packages.importers.writing import write_package


@click.command()
@options.global_options
@click.argument("bundle", type=click.Path(exists=True, path_type=Path))
@click.option(
    "-d",
    "--destination",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="A new or empty folder for the package. The default is named after the bundle.",
)
def cnab(bundle: Path, destination: Path | None) -> None:
    """Make a package that runs a CNAB bundle's actions as Jobs.

    BUNDLE is a bundle.json, or the folder that holds it.

    \b
    Example:
      kudo package import cnab bundle.json --destination ./shop
    """
    imported = import_bundle(bundle / "bundle.json" if bundle.is_dir() else bundle)
    destination = destination or Path(imported.name)
    write_package(destination, imported.files)
    for warning in imported.warnings:
        warn(warning)
    for note in imported.notes:
        say(note)
    say(f'Package "{imported.name}" created in {destination}. To see what it takes:')
    say(f"  cd {shlex.quote(str(destination))} && kudo package list parameters")
