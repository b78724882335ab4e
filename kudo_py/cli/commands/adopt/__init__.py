"""`kudo adopt`, which turns a Helm release into an Instance."""

import click

from kudo_py.cli.commands.adopt.command import helm


@click.group(commands=[helm])
def adopt() -> None:
    """Turn what another tool has installed into an Instance."""
