"""Prints lines, tables and trees. Text from a cluster or a package never controls the terminal."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import click

_MAX_COLUMN_WIDTH = 100


@dataclass(frozen=True)
class Node:
    """A node of a tree. `label` may hold colour codes, so the caller makes it `printable`."""

    label: str
    children: Sequence["Node"] = ()


def printable(text: str) -> str:
    """Return the text as one line, with control characters escaped."""
    line = " ".join(text.split("\n"))
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)


def say(text: str) -> None:
    """Print a line to standard output."""
    click.echo(printable(text))


def note(text: str) -> None:
    """Print a line to standard error, where standard output may be going to a program."""
    click.echo(printable(text), file=sys.stderr)


def show_problem(severity: str, text: str) -> None:
    """Print an error or a warning to standard error."""
    for line in f"{severity}: {text}".split("\n"):
        # Not `err=True`, which writes past the stand-in for stderr that a live tree puts there.
        click.echo(printable(line), file=sys.stderr)


def warn(text: str) -> None:
    show_problem("Warning", text)


def show_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = [[printable(cell) for cell in row] for row in (headings, *rows)]
    # A very long cell pushes its own row out of line, rather than all the others off the screen.
    fitting = (
        [each for each in map(len, column) if each <= _MAX_COLUMN_WIDTH]
        for column in zip(*lines, strict=True)
    )
    widths = [max(lengths) for lengths in fitting]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def format_tree(root: Node) -> str:
    return "\n".join((root.label, *_branches(root.children, "")))


def _branches(nodes: Sequence[Node], indent: str) -> Iterator[str]:
    for position, node in enumerate(nodes, 1):
        joint, rail = ("└── ", "    ") if position == len(nodes) else ("├── ", "│   ")
        yield indent + joint + node.label
        yield from _branches(node.children, indent + rail)
