"""`kudo package`, with a module for each of its commands."""

import click

from kudo_py.cli.package import render


@click.group()
def package() -> None:
    """Work on a package, with no cluster."""


package.add_command(render.render)
