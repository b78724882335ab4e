"""`kudo man`."""

import click

from kudo_py.cli.arguments import options
from kudo_py.cli.arguments.options import Command
from kudo_py.cli.cluster.discovery_queries import query_route
from kudo_py.cli.cluster.resources import ClusterOptions
from kudo_py.cli.output.formats import format_data
from kudo_py.discovery import manuals

_LISTS = {"functions": manuals.functions, "configurables": manuals.configurables}


def topic_options(command: Command) -> Command:
    """Add the flags that choose a manual, and pass `group`, `instance` and `version`."""
    for option in (
        options.name_option(
            "--operator-version",
            "version",
            help="Describe this OperatorVersion of a package. The default is the kind's newest.",
        ),
        options.name_option("--instance", help="Describe the version that this Instance uses."),
        options.name_option(
            "--group", help="The kind's API group, if several groups have that kind."
        ),
    ):
        command = option(command)
    return command


@click.command()
@options.cluster_options
@click.argument("kind", callback=options.not_empty)
@topic_options
@click.option(
    "--only",
    type=click.Choice(list(_LISTS)),
    help="Print the plans with their inputs, or the parameters, as YAML or in the format of -o.",
)
@options.output_option
@options.asynchronous
async def man(
    access: ClusterOptions,
    kind: str,
    version: str | None,
    only: str | None,
    output: str | None,
    **topic: str | None,
) -> None:
    """Show how to use KIND: a package's own kind, an Instance, or any other.

    \b
    Examples:
      kudo man Postgres
      kudo man Instance --instance cache
      kudo man Postgres --only functions -o json
    """
    if output and not only:
        raise click.UsageError("A manual is text. For data, add --only to -o.")
    topic |= {"kind": kind, "operatorVersion": version}
    if only:
        click.echo(
            format_data(await query_route(access, _LISTS[only], **topic), output or "yaml"),
            nl=False,
        )
    else:
        click.echo(await query_route(access, manuals.man, **topic), nl=False)
