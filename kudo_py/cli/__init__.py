"""The `kudo` command. Each sub-command's module is imported only when it is needed."""

import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import click
from click.shell_completion import CompletionItem

from kudo_py.cli.arguments.normalizing import normalize_arguments
from kudo_py.cli.output.text import show_problem
from kudo_py.errors import KudoError, suggest

FAILED = 255  # as KUDO's, for the scripts that test it
INTERRUPTED = 130
PIPE_CLOSED = 141
COMPLETE_VARIABLE = "_KUDO_COMPLETE"

# Each is the command of that name in the module of that name.
_SUMMARIES = {
    "demo": "Watch an example operator run, with no cluster needed.",
    "sandbox": "Run a local control plane, with the controller.",
    "init": "Install or upgrade the CRDs and the controller in a cluster.",
    "install": "Install a package and create an Instance of it.",
    "adopt": "Turn a Helm release into an Instance.",
    "update": "Change an Instance's parameters.",
    "upgrade": "Move an Instance to a higher version of its package.",
    "diff": "Show what a change would do, and write nothing.",
    "rollback": "Write an earlier revision back to an Instance's spec.",
    "uninstall": "Delete an Instance.",
    "get": "List what is installed. Also called `list`.",
    "plan": "Show and run the plans of an Instance.",
    "man": "Show how to use a kind of resource.",
    "explain": "Describe a field of a kind of resource.",
    "composition": "Show what an object has created, and its health.",
    "provenance": "Show how an object's spec has changed, and by whom.",
    "diagnostics": "Collect an Instance's objects, events and logs.",
    "package": "Work on a package, with no cluster.",
    "test": "Run test cases in kuttl's format.",
    "repo": "Choose the repositories that packages come from, or make one.",
    "search": "List the packages that can be installed by name.",
    "controller": "Run the controller.",
    "discovery": "Run the server of the discovery routes.",
    "version": "Show the version of this program.",
    "completion": "Print a shell's completion script.",
}
_ALIASES = {"list": "get"}


class _LazyGroup(click.Group):
    """A group that imports a command's module only when that command is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = _ALIASES.get(cmd_name, cmd_name)
        if name not in _SUMMARIES:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f'There is no command "{name}". {suggest(name, _SUMMARIES)}')
        module = importlib.import_module(f"{__name__}.commands.{name}")
        command: click.Command = getattr(module, name)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(
            ctx, args if ctx.resilient_parsing else normalize_arguments(ctx, args)
        )

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """Complete a command's name. Click's own method would import every command."""
        names = (name for name in _SUMMARIES if name.startswith(incomplete))
        flags = click.Command.shell_complete(self, ctx, incomplete)
        return [*(CompletionItem(name, help=_SUMMARIES[name]) for name in names), *flags]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_SUMMARIES.items()))


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kudo-py", message="kudo-py %(version)s")
def kudo() -> None:
    """Install and operate applications on Kubernetes, from packages of YAML.

    To see it work with no cluster, run `kudo demo`.
    """


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command line, and turn its result or error into an exit code."""
    try:
        code = kudo.main(
            arguments,
            prog_name=_program_name(),
            complete_var=COMPLETE_VARIABLE,
            standalone_mode=False,
        )
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as no_arguments:
        click.echo(no_arguments.format_message())
        code = 0
    except click.ClickException as error:
        error.show()
        code = FAILED
    except KudoError as error:
        show_problem("Error", str(error))
        code = FAILED
    except (click.Abort, KeyboardInterrupt):
        code = INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout once more as it exits, and would complain of the pipe then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = PIPE_CLOSED
    except OSError as error:  # A full disk, a folder that cannot be entered: it names its file.
        show_problem("Error", str(error))
        code = FAILED
    sys.exit(code)


def _program_name() -> str:
    return "kubectl kudo" if Path(sys.argv[0]).stem == "kubectl-kudo" else "kudo"
