"""Prints the result of a diff."""

import click

from kudo_py.cli.output.text import printable, say
from kudo_py.preview.result import DiffResult
from kudo_py.tasks.effects import Action

_LINE_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_ACTION_COLOURS = {
    Action.CREATE: "green",
    Action.RUN: "green",
    Action.CHANGE: "yellow",
    Action.UNKNOWN: "yellow",
    Action.REPLACE: "red",
    Action.DELETE: "red",
    Action.PRUNE: "red",
    Action.FAIL: "red",
}


def show_diff(result: DiffResult) -> None:
    for section in result.sections:
        indent = "  " * section.depth
        click.secho(indent + printable(section.title), bold=True)
        for effect in section.effects:
            action = click.style(f"{effect.action}:", fg=_ACTION_COLOURS.get(effect.action))
            click.echo(f"{indent}  {action} {printable(effect.subject)}")
            for line in effect.diff:
                click.secho(f"{indent}    {printable(line)}", fg=_LINE_COLOURS.get(line[:1]))
    if result.has_changes:
        pods = ", ".join(result.restarts)
        say(f"Pods that would restart: {pods}" if pods else "No workload would restart its pods.")
