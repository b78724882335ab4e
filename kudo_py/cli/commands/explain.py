"""`kudo explain`."""

import click

from kudo_py.cli.arguments import options
from kudo_py.cli.cluster.discovery_queries import query_route
from kudo_py.cli.cluster.resources import ClusterOptions
from kudo_py.cli.commands.man import topic_options
from kudo_py.cli.output.formats import format_data
from kudo_py.discovery.manuals.explanation import requested_schema
from kudo_py.discovery.terminal import escape_controls
from kudo_py.engine.manual.sections import described, paragraphs, titled


@click.command()
@options.cluster_options
@click.argument("path", metavar="KIND[.FIELD...]", callback=options.not_empty)
@topic_options
@options.output_option
@options.asynchronous
async def explain(
    access: ClusterOptions, path: str, version: str | None, output: str | None, **topic: str | None
) -> None:
    """Describe a kind, one of its fields, or a type that its CRD's annotation defines.

    \b
    Examples:
      kudo explain Postgres.spec.databases
      kudo explain Instance.spec.parameters --instance cache
      kudo explain Moodle.MoodleSpec -o json
    """
    schema = await query_route(
        access, requested_schema, kind=path, operatorVersion=version, **topic
    )
    if output:
        click.echo(format_data(schema.node, output), nl=False)
    else:
        fields = titled("Fields", map(described, schema.entries()))
        click.echo(escape_controls(paragraphs(described(schema.entry(path)), fields)))
