"""`kudo package add`."""

import asyncio
import re
from collections.abc import Callable
from pathlib import Path

import click

from kudo_py.cli.arguments import options
from kudo_py.cli.arguments.options import Command
from kudo_py.cli.arguments.package_finder import package_sources, plain_http_option
from kudo_py.cli.commands.package import wizards
from kudo_py.cli.commands.package.prompts import ask, check_argument
from kudo_py.cli.output.text import say
from kudo_py.errors import KudoError
from kudo_py.packages.authoring.editing import add_entries, find_package_folder
from kudo_py.packages.contents import PackageContents, read_contents
from kudo_py.packages.files.folder import Folder
from kudo_py.packages.flavours.bases import resolve_bases

_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")


@click.group()
def add() -> None:
    """Add a maintainer, parameter, plan or task to a package.

    It edits the package in this folder, or in the only subfolder that holds one. Comments and
    layout are kept.
    """


def _ignored_interactive_option() -> Callable[[Command], Command]:
    return click.option("-i", "--interactive", is_flag=True, hidden=True, expose_value=False)


@add.command()
@options.global_options
@plain_http_option
@click.argument("name", required=False)
@click.argument("email", required=False)
@click.option("-i", "--interactive", is_flag=True, help="Ask, even for what is given.")
def maintainer(name: str | None, email: str | None, interactive: bool) -> None:
    """Add a maintainer to the package here. It asks for what is not given."""
    contents = _contents()
    name = None if name is None else check_argument(name)
    email = None if email is None else check_argument(email, _check_email)
    if interactive or name is None:
        name = ask("Name", default=name)
    if interactive or email is None:
        email = ask("Email", _check_email, default=email)
    if any(each.email == email for each in contents.operator.content.maintainers):
        raise KudoError(f"{email} is a maintainer already.")
    _report_written(
        add_entries(contents.folder, "operator", "maintainers", [{"name": name, "email": email}])
    )


@add.command()
@options.global_options
@plain_http_option
@_ignored_interactive_option()
def parameter() -> None:
    """Ask for a parameter, and add it to the package here."""
    contents = _contents()
    entry = wizards.ask_parameter(contents.parsed_version)
    _report_written(add_entries(contents.folder, "params", "parameters", [entry]))


@add.command()
@options.global_options
@plain_http_option
@_ignored_interactive_option()
def plan() -> None:
    """Ask for a plan with its phases and steps, and add it to the package here."""
    contents = _contents()
    _report_written(
        add_entries(contents.folder, "operator", "plans", wizards.ask_plan(contents.parsed_version))
    )


@add.command()
@options.global_options
@plain_http_option
@_ignored_interactive_option()
def task() -> None:
    """Ask for a task, and add it to the package here, with any template that it lacks."""
    contents = _contents()
    entry, templates = wizards.ask_task(contents.parsed_version)
    _report_written(add_entries(contents.folder, "operator", "tasks", [entry], templates))


def _contents() -> PackageContents:
    return read_contents(
        asyncio.run(resolve_bases(Folder.at(find_package_folder()), package_sources(None)))
    )


def _check_email(text: str) -> str:
    return "" if _EMAIL.fullmatch(text) else f'"{text}" is not an email address.'


def _report_written(written: list[Path]) -> None:
    for path in written:
        say(f"Wrote {path}")
