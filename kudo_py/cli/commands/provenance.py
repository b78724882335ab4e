"""`kudo provenance`."""

import json
from collections.abc import Iterator

import click

from kudo_py.api.base import Json
from kudo_py.cli.arguments import options
from kudo_py.cli.cluster.discovery_queries import query_route
from kudo_py.cli.cluster.resources import ClusterOptions
from kudo_py.cli.output.formats import format_data
from kudo_py.cli.output.text import note, say, show_table
from kudo_py.discovery.provenance import route
from kudo_py.discovery.provenance.recorded_history import NoRecordError
from kudo_py.discovery.query import RouteQuery
from kudo_py.discovery.reader import Reader
from kudo_py.engine.parameters.values import shown
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError

_SERVER = "/apis/platform-as-code/v1"
_HEADINGS = ("REVISION", "TIME", "MANAGER", "PLANS", "OUTCOME", "CHANGES")
_SIGNS = {"added": "+", "removed": "-", "changed": "~"}
_MAX_CHANGES = 8


@click.command()
@click.argument("kind", callback=options.not_empty)
@click.argument("name", callback=options.not_empty)
@options.name_option("--group", help="The kind's API group, if several groups have that kind.")
@click.option("--start", metavar="REVISION", help="Compare from this one, and not the oldest.")
@click.option("--end", metavar="REVISION", help="Compare with this one, and not the newest.")
@click.option(
    "--field",
    metavar="PATH",
    callback=options.not_empty,
    help="Find the revision that first had this field, such as users[app].role.",
)
@click.option(
    "--value",
    callback=options.not_empty,
    help="With --field, match its value, a member of it, or a member's name.",
)
@options.output_option
@options.cluster_options
@options.asynchronous
async def provenance(
    name: str, output: str | None, access: ClusterOptions, **asked: str | None
) -> None:
    """Show how an object's spec has changed: when, by whom, and with what outcome.

    It works for Instances and typed objects, and for any other kind that the discovery server has
    been asked to record. A revision such as 3.1 is a spec that followed 3 and has not completed.

    \b
    Examples:
      kudo provenance instance db
      kudo provenance postgres db --start 3 --end 5
      kudo provenance postgres db --field users --value alice
    """
    reply = await query_route(access, _fetch_provenance, instance=name, **asked)
    if output:
        click.echo(format_data(reply, output), nl=False)
        return
    if "answer" in reply:
        say(reply["answer"])
    elif "changes" in reply:
        say(f"From revision {reply['start']} to {reply['end']}:")
        for line in [_format_change(each, in_full=True) for each in reply["changes"]] or [
            "No difference."
        ]:
            say(f"  {line}")
    else:
        _show(reply["revisions"])
    for each in reply["notes"]:
        note(each)


async def _fetch_provenance(reader: Reader, query: RouteQuery) -> Json:
    """Read the provenance directly, or else through the discovery server.

    Few users may read the server's records, but it shows them to whoever may read the object.
    """
    try:
        return await route.provenance(reader, query)
    except NoRecordError as here:
        try:
            is_installed = await reader.unchecked.find(_SERVER)
        except ApiError as error:
            raise KudoError(f"{here}\nThe discovery server did not answer: {error}") from error
        if not is_installed:
            raise
    return await reader.unchecked.get(f"{_SERVER}/provenance", query.parameters)


def _show(revisions: list[Json]) -> None:
    if not revisions:
        say("It has no revision yet.")
        return
    rows = [row for each in revisions for row in _rows(each, is_oldest=each is revisions[0])]
    filled = [index for index in range(len(_HEADINGS)) if any(row[index] for row in rows)]
    headings, *rows = ([row[index] for index in filled] for row in (_HEADINGS, *rows))
    show_table(headings, rows)


def _rows(revision: Json, *, is_oldest: bool) -> Iterator[list[str]]:
    blank, changes = [""] * (len(_HEADINGS) - 1), revision["changes"]
    lines = [_format_change(each) for each in changes[:_MAX_CHANGES]]
    if changes[_MAX_CHANGES:]:
        lines.append(f"(and {len(changes) - _MAX_CHANGES} more: see --start and --end)")
    if is_oldest:
        lines = ["(the oldest kept)" if revision["afterGap"] else "(created)"]
    elif revision["afterGap"]:
        yield ["...", *blank[1:], "(not kept: any changes here show in the next revision)"]
    first, *others = [*lines, *filter(None, [revision["message"]])] or ["(none)"]
    who, plans = revision["manager"] or "-", ", ".join(revision["plans"])
    yield [revision["revision"], revision["time"] or "-", who, plans, revision["outcome"], first]
    yield from ([*blank, line] for line in others)


def _format_change(change: Json, *, in_full: bool = False) -> str:
    values = [change[side] for side in ("from", "to") if side in change]
    texts = [json.dumps(each, ensure_ascii=False) if in_full else shown(each) for each in values]
    detail = " -> ".join(texts) or f"{change['change']} (secret)"
    return f"{_SIGNS[change['change']]} {change['field']}: {detail}"
