"""`kudo package import`, with a module for each foreign format."""

import click

from kudo_py.cli.commands.package.importing.cnab import cnab
from kudo_py.cli.commands.package.importing.helm import helm


@click.group("import")
def importing() -> None:
    """Make a package from something that was written for another tool."""


importing.add_command(cnab)
importing.add_command(helm)
