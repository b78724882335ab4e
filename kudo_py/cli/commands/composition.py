"""`kudo composition`."""

import itertools
from collections.abc import Iterator

import click

from kudo_py.api.base import Json
from kudo_py.cli.arguments import options
from kudo_py.cli.cluster.discovery_queries import query_route
from kudo_py.cli.cluster.resources import ClusterOptions
from kudo_py.cli.output import mermaid
from kudo_py.cli.output.formats import format_data
from kudo_py.cli.output.text import Node, format_tree, note, printable
from kudo_py.discovery.composition import nodes, route
from kudo_py.discovery.query import RouteQuery
from kudo_py.discovery.reader import Reader
from kudo_py.errors import KudoError

# On a terminal, and in a diagram.
_COLOURS = {
    nodes.HEALTHY: ("green", "#2e7d32"),
    nodes.WAITING: ("yellow", "#f9a825"),
    nodes.FAILED: ("red", "#c62828"),
    nodes.MISSING: ("red", "#c62828"),
    nodes.UNKNOWN: ("magenta", "#8e24aa"),
}


@click.command()
@click.argument("kind", callback=options.not_empty)
@click.argument("name", callback=options.not_empty)
@options.name_option("--group", help="The kind's API group, if several groups have that kind.")
@click.option(
    "-o",
    "--output",
    type=click.Choice(["json", "mermaid"]),
    help="Print the tree as JSON, or as a Mermaid flowchart.",
)
@options.cluster_options
@options.asynchronous
async def composition(
    kind: str, name: str, group: str | None, output: str | None, access: ClusterOptions
) -> None:
    """Show everything that an object has created, as a tree with the health of each part.

    KIND may belong to any operator. NAME may be '*', for every such object in the namespace.

    \b
    Examples:
      kudo composition instance db
      kudo composition Postgres '*' -o mermaid
    """
    answer = route.composition if output == "json" else _fetch_trees
    roots = await query_route(access, answer, kind=kind, instance=name, group=group)
    if output == "json":
        click.echo(format_data(roots, output), nl=False)
    elif output == "mermaid":
        click.echo("\n  ".join(("flowchart LR", *flowchart(roots))))
    else:
        for root in roots:
            click.echo(format_tree(tree_node(root)))


async def _fetch_trees(reader: Reader, query: RouteQuery) -> list[Json]:
    """Return the trees with each root's proper kind name, and say so if there are none."""
    roots, kind = await route.composition(reader, query), await reader.requested_kind(query)
    if not roots:
        name = query.optional("instance")
        place = f' in namespace "{query.namespace}"' if kind.namespaced else ""
        if name != nodes.ANY_NAME:
            advice = f"`kubectl get {kind.plural}{' -A' if place else ''}` shows what there is."
            raise KudoError(f'There is no {kind.name} "{name}"{place}. {advice}')
        note(f"There are no {kind.plural}{place}.")
    return [root | {"Kind": kind.name} for root in roots]


def tree_node(node: Json) -> Node:
    state, _, detail = node["Status"].partition(": ")
    badge = click.style(f"[{state}]", fg=_COLOURS[state][0])
    title = printable(f"{node['Kind']} {node['Name']}")
    label = f"{title} {badge}" + (f" ({printable(detail)})" if detail else "")
    return Node(label, [tree_node(child) for child in node["Children"]])


def flowchart(roots: list[Json]) -> Iterator[str]:
    """Yield the lines of a Mermaid flowchart of the trees."""
    numbers = itertools.count()

    def boxes(node: Json, arrow: str) -> Iterator[str]:
        box, state = f"n{next(numbers)}", node["Status"].partition(": ")[0]
        label = mermaid.label(f"{node['Kind']} {node['Name']}", state)
        yield f"{arrow}{box}[{label}]:::{state}"
        for child in node["Children"]:
            yield from boxes(child, f"{box} --> ")

    for root in roots:
        yield from boxes(root, "")
    for state, (_, colour) in _COLOURS.items():
        yield f"classDef {state} stroke:{colour},stroke-width:2px"
