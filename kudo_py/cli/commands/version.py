"""`kudo version`."""

import importlib.metadata
import platform
import sys

import click

from kudo_py.api.base import Json
from kudo_py.cli.arguments import options
from kudo_py.cli.output.formats import format_data


@click.command()
@options.output_option
@options.global_options
def version(output: str | None) -> None:
    """Show the version of this program. It needs no cluster.

    \b
    Example:
      kudo version -o json | jq -r .clientVersion.gitVersion
    """
    build = client_version()
    if output:
        click.echo(format_data({"clientVersion": build}, output), nl=False)
    else:
        details = f"kudo-py, Python {build['pythonVersion']}, {build['platform']}"
        click.echo(f"KUDO Version: {build['gitVersion']} ({details})")


def client_version() -> Json:
    """Return this program's version, under KUDO's keys where it has them, for scripts to read."""
    return {
        "gitVersion": importlib.metadata.version("kudo-py"),
        "pythonVersion": platform.python_version(),
        "platform": f"{sys.platform}/{platform.machine()}",
    }
