"""`kudo package list`."""

import json
from typing import Any

import click

from kudo_py.api.parameters import Parameter
from kudo_py.api.plans import Plan, Step
from kudo_py.cli.arguments import options
from kudo_py.cli.arguments.options import Command
from kudo_py.cli.arguments.package_finder import PackageFinder, finder_options
from kudo_py.cli.output.text import Node, format_tree, printable, say, show_table
from kudo_py.engine.manual.automation import SUMMARIES
from kudo_py.engine.manual.sections import plan_traits
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.fields import is_required
from kudo_py.packages.authoring.editing import find_package_folder
from kudo_py.tasks.registry import task_templates


@click.group("list")
def listing() -> None:
    """Show what a package declares."""


def _package_options(command: Command) -> Command:
    argument = click.argument(
        "reference", metavar="[PACKAGE]", required=False, callback=options.not_empty
    )
    return options.global_options(argument(finder_options(command)))


async def _parsed_version(reference: str | None, finder: PackageFinder) -> ParsedVersion:
    return (await finder.find(reference or f"./{find_package_folder()}")).parsed_version("")


@listing.command()
@_package_options
@click.option("-d", "--descriptions", is_flag=True, help="Add the descriptions.")
@click.option("-r", "--required", is_flag=True, help="List only those that must be given a value.")
@click.option("--names", is_flag=True, help="Show only the names.")
@options.asynchronous
async def parameters(
    reference: str | None, finder: PackageFinder, descriptions: bool, required: bool, names: bool
) -> None:
    """List the parameters of PACKAGE, or of the package here."""
    if descriptions + required + names > 1:
        raise click.UsageError("Give only one of --descriptions, --required and --names.")
    parsed_version = await _parsed_version(reference, finder)
    rows = [
        (name, parsed_version.defaults.get(name), each.required, each.immutable, each.description)
        for name, each in sorted(parsed_version.parameters.items())
        if not required or is_required(each)
    ]
    headings = ("Name", "Default", "Required", "Immutable", "Descriptions")
    width = 5 if descriptions else 1 if required or names else 4
    if rows:
        show_table(headings[:width], [list(map(_cell, row[:width])) for row in rows])
    elif required:
        say("no required parameters without default values found")
    else:
        say("no parameters found")


@listing.command()
@_package_options
@click.option("-t", "--with-tasks", is_flag=True, help="Add each step's tasks and templates.")
@options.asynchronous
async def plans(reference: str | None, finder: PackageFinder, with_tasks: bool) -> None:
    """Show the plans of PACKAGE, or of the package here, as a tree."""
    parsed_version = await _parsed_version(reference, finder)
    nodes = [
        _plan(*each, parsed_version, with_tasks) for each in sorted(parsed_version.plans.items())
    ]
    click.echo(format_tree(Node("plans", nodes)))


@listing.command()
@_package_options
@options.asynchronous
async def tasks(reference: str | None, finder: PackageFinder) -> None:
    """List the tasks of PACKAGE, or of the package here."""
    declared = (await _parsed_version(reference, finder)).spec.tasks
    if rows := [(each.name, each.kind, f"[{' '.join(task_templates(each))}]") for each in declared]:
        show_table(("Name", "Kind", "Resources"), rows)
    else:
        say("no tasks found")


def _add_summary_command(subject: str) -> None:
    @listing.command(subject, help=f"List the {subject} of PACKAGE, or of the package here.")
    @_package_options
    @options.asynchronous
    async def command(reference: str | None, finder: PackageFinder) -> None:
        if rows := SUMMARIES[subject]((await _parsed_version(reference, finder)).spec):
            show_table(("Name", "Description"), rows)
        else:
            say(f"no {subject} found")


for _subject in SUMMARIES:
    _add_summary_command(_subject)


def _cell(value: Any) -> str:
    if value is None or isinstance(value, str):
        return (value or "").strip()
    return json.dumps(value, ensure_ascii=False)


def _plan(name: str, plan: Plan, parsed_version: ParsedVersion, with_tasks: bool) -> Node:
    usual = parsed_version.conventions.strategy
    phases = [
        _node(
            f"[phase]  {phase.name} ({phase.strategy or usual})",
            [_step(step, parsed_version, with_tasks) for step in phase.steps],
        )
        for phase in plan.phases or ()
    ]
    inputs = [_input(each) for each in plan.inputs]
    traits = ", ".join((plan.strategy or usual, *plan_traits(plan.to_json())))
    return _node(_described(f"{name} ({traits})", plan.description), inputs + phases)


def _input(declared: Parameter) -> Node:
    need = "required" if declared.required else "optional"
    need = need if declared.default is None else f"default {shown(declared.default)}"
    label = f"[input]  {declared.name} ({declared.value_type or 'string'}, {need})"
    return _node(_described(label, declared.description), [])


def _described(label: str, description: str) -> str:
    return f"{label}: {' '.join(description.split())}" if description else label


def _step(step: Step, parsed_version: ParsedVersion, with_tasks: bool) -> Node:
    nodes = [
        _node(f"[{task.kind}]  {task.name}", [_node(name, []) for name in task_templates(task)])
        for task in map(parsed_version.tasks.__getitem__, step.tasks if with_tasks else ())
    ]
    return _node(f"[step]  {step.name}", nodes)


def _node(label: str, children: list[Node]) -> Node:
    return Node(printable(label), children)
