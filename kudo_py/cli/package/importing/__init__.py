"""`kudo package import`, with a module for each foreign format."""

import click


@click.group("import")
def importing() -> None:
    """Make a package from something that was written for another tool."""
