"""The reference page of the commands, from their own help."""

import inspect
from collections.abc import Iterator

import click

from kudo_py.cli import kudo
from scripts.tables import table

_INTRODUCTION = """\
# Commands

`kubectl kudo` is the same program as `kudo`. A command that fails prints `Error:` and the reason
to standard error, and exits with 255. A switch may be written `--wait=true` or `--wait=false`.

Every command but `demo`, `sandbox`, `controller` and `completion` takes these flags, and ignores
those that it has no use for:

| Option | Meaning |
| --- | --- |
| `--home FOLDER` | Where the list of repositories is. By default `$KUDO_HOME`, or else `~/.kudo` |
| `--kubeconfig`, `-n`, `--request-timeout` | As listed below |
| `--validate-install=false` | Do not check that the cluster has the CRDs |
| `-v, --v LEVEL` | Accepted for KUDO's scripts. It changes nothing |"""


def page() -> str:
    return "\n\n".join([_INTRODUCTION, *_sections(click.Context(kudo, info_name="kudo"))]) + "\n"


def _sections(context: click.Context) -> Iterator[str]:
    command = context.command
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            child = command.get_command(context, name)
            if child and not child.hidden:
                yield from _sections(click.Context(child, parent=context, info_name=name))
        return
    yield f"## {context.command_path}"
    yield f"```\n{context.command_path} {' '.join(command.collect_usage_pieces(context))}\n```"
    yield inspect.cleandoc(command.help or "").replace("\b\n", "")
    records = (parameter.get_help_record(context) for parameter in command.params)
    if rows := [(f"`{record[0]}`", record[1]) for record in records if record]:
        yield table(("Option", "Meaning"), rows)
