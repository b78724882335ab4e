"""`kudo diagnostics`."""

import math
import re
from pathlib import Path

import click

from kudo_py import durations, kyaml
from kudo_py.cli.arguments import options
from kudo_py.cli.cluster.resources import ClusterOptions
from kudo_py.cli.commands.version import client_version
from kudo_py.cli.output.text import say, warn
from kudo_py.diagnostics.bundle import write_bundle
from kudo_py.diagnostics.gathering import gather
from kudo_py.errors import KudoError, listing

_ZERO = r"(0+(\.0*)?|\.0+)"


def _parse_seconds(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> int | None:
    if text is None or re.fullmatch(f"{_ZERO}|({_ZERO}(ms|[smh]))+", text):
        return None
    if (length := durations.parse_duration(text)) is None:
        raise click.BadParameter(f"{text!r} {durations.not_a_duration(text)}")
    return math.ceil(length.total_seconds())


@click.group()
def diagnostics() -> None:
    """Collect an Instance's objects, events and logs."""


@diagnostics.command()
@options.instance_option
@click.option(
    "-O",
    "--output-directory",
    "folder",
    type=click.Path(path_type=Path),
    default="diag",
    show_default=True,
    metavar="FOLDER",
    help="The folder to write to. It must not exist yet.",
)
@click.option(
    "--log-since",
    callback=_parse_seconds,
    metavar="DURATION",
    help="Collect only logs newer than this, such as 15m or 2h. The default is all logs.",
)
@options.cluster_options
@options.asynchronous
async def collect(name: str, folder: Path, log_since: int | None, access: ClusterOptions) -> None:
    """Write the objects, events and logs of an Instance and its children to a folder.

    Secrets are redacted, as far as they can be recognised: read the files before you share them.
    What cannot be read leaves a file ending .err, and does not fail the command.

    \b
    Example:
      kudo diagnostics collect --instance db --log-since 1h
    """
    if folder.exists():
        raise KudoError(f"{folder} already exists. Remove it, or choose another with -O.")
    async with access.connect() as cluster:
        found = await gather(cluster.client, await cluster.instance_body(name))
        folder.mkdir(mode=0o700, parents=True)
        settings = {"namespace": cluster.namespace, "instance": name, "logSinceSeconds": log_since}
        for file, content in {"version.yaml": client_version(), "settings.yaml": settings}.items():
            (folder / file).write_text(kyaml.dump(content), encoding="utf-8")
        failures = await write_bundle(cluster.client, found, folder, log_since)
    if failures:
        warn(f"Not everything could be read. See {listing(failures, limit=3)}.")
    if found.lacks_secrets:
        warn("Some Secrets could not be read, so their values may be left in logs and specs.")
    say(f"Diagnostics of instance {cluster.namespace}/{name} are in {folder}")
