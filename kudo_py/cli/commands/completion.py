"""`kudo completion`, and the program that kubectl asks to complete `kubectl kudo`."""

import sys

import click
from click.shell_completion import ShellComplete, get_completion_class

from kudo_py.cli import COMPLETE_VARIABLE, kudo

# kubectl's directives to the shell.
_COMPLETE_FILES, _NO_FILES = ":0", ":4"


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands, flags and Instance names in a shell.

    `kubectl kudo` needs no script but kubectl's own, since kubectl finds the program
    `kubectl_complete-kudo`, which is installed beside `kudo`.

    \b
    Add one of these to the shell's start-up file:
      eval "$(kudo completion bash)"
      eval "$(kudo completion zsh)"    # after compinit
      kudo completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(kudo, {}, "kudo", COMPLETE_VARIABLE).source())


def for_kubectl() -> None:
    """Print completions for the words after `kubectl kudo`, of which the last is being typed."""
    *words, partial = sys.argv[1:] or [""]
    items = ShellComplete(kudo, {}, "kudo", COMPLETE_VARIABLE).get_completions(words, partial)
    plain = [item for item in items if item.type == "plain"]
    for item in plain:
        click.echo(f"{item.value}\t{item.help}" if item.help else item.value)
    click.echo(_NO_FILES if len(plain) == len(items) else _COMPLETE_FILES)
