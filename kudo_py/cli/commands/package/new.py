"""`kudo package new`."""

import os
import shlex
from pathlib import Path

import click

from kudo_py.api.names import NAME_RULE, is_valid_name
from kudo_py.cli.arguments import options
from kudo_py.cli.commands.package.prompts import ask, check_argument
from kudo_py.cli.output.text import say
from kudo_py.errors import listing
from kudo_py.packages.authoring.scaffold import check_destination, write_scaffold
from kudo_py.packages.versions import parse_version

_FOLDER = "operator"
_VERSIONS = {
    "operatorVersion": ("Operator version", "0.1.0"),
    "appVersion": ("Application version", ""),
    "kubernetesVersion": ("Oldest Kubernetes version", "1.27.0"),
}


@click.command()
@options.global_options
@click.argument("name", required=False)
@click.option("-i", "--interactive", is_flag=True, help="Ask for the folder, versions and URL.")
@click.option(
    "-w",
    "--overwrite",
    is_flag=True,
    help="Use a folder that exists. Its operator.yaml is replaced, and its other files are kept.",
)
def new(name: str | None, interactive: bool, overwrite: bool) -> None:
    """Start a package called NAME in ./operator.

    It has Jinja templates, a `deploy` plan and a test, and works as it is.
    """
    if name is None and not interactive:
        raise click.UsageError("Give the operator's name, or --interactive.")
    name = None if name is None else check_argument(name, _check_operator_name)
    if interactive or name is None:
        name = ask("Operator name", _check_operator_name, default=name)
    typed = ask("Folder", default=_FOLDER) if interactive else _FOLDER
    folder = Path(os.path.expanduser(typed))  # noqa: PTH111 (never raises)
    check_destination(folder, overwrite)
    identity = {"name": name}
    for key, (question, default) in _VERSIONS.items():
        identity[key] = ask(question, _check_version, default=default) if interactive else default
    identity["url"] = ask("Project URL", default="") if interactive else ""
    if kept := write_scaffold(folder, identity):
        say(f"Kept as they were: {listing(map(str, kept))}")
    say(f'Package "{name}" created in {folder}. To try it:')
    say(f"  cd {shlex.quote(str(folder))} && kudo package verify . && kudo test")


def _check_operator_name(text: str) -> str:
    return "" if is_valid_name(text) else f'"{text}" cannot name an operator. {NAME_RULE}'


def _check_version(text: str) -> str:
    return "" if parse_version(text) is not None else "Give a semantic version, such as 1.2.0."
