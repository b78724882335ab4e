"""Shows the progress of a wait: as a tree that redraws on a terminal, or else as plain lines."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import click

from kudo_py.cli.output.plan_tree import plan_node, progress_lines
from kudo_py.cli.output.text import format_tree, printable
from kudo_py.views.plans import PlanView

ShowProgress = Callable[[Sequence[PlanView], str], None]
"""Shows the runs so far, and a note on what else the wait is for."""


def progress_display(*, transient: bool = False) -> AbstractContextManager[ShowProgress]:
    """Open the display that suits standard output. A `transient` tree is erased at the end."""
    if sys.stdout.isatty() and os.environ.get("TERM") != "dumb":
        return _live_tree(transient)
    return _plain_lines()


@contextmanager
def _plain_lines() -> Iterator[ShowProgress]:
    shown: dict[str, PlanView] = {}
    last_note = ""

    def show(plans: Sequence[PlanView], note: str) -> None:
        nonlocal last_note
        for plan in plans:
            for line in progress_lines(shown.get(plan.uid), plan):
                click.echo(click.unstyle(line))
            shown[plan.uid] = plan
        if note and note != last_note:
            click.echo(printable(note))
        last_note = note

    yield show


@contextmanager
def _live_tree(transient: bool) -> Iterator[ShowProgress]:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    # Warnings go above the tree only when they share its terminal.
    with Live(
        console=Console(),
        auto_refresh=False,
        transient=transient,
        redirect_stderr=sys.stderr.isatty(),
    ) as live:

        def show(plans: Sequence[PlanView], note: str) -> None:
            blocks = [
                *(format_tree(plan_node(plan)) for plan in plans),
                printable(note),
            ]
            live.update(Text.from_ansi("\n".join(filter(None, blocks))), refresh=True)

        yield show
