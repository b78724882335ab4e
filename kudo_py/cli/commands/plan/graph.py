"""`kudo plan graph`."""

import json
from collections.abc import Iterator
from typing import Any

import click

from kudo_py.api.plans import Step
from kudo_py.cli.arguments import options
from kudo_py.cli.arguments.package_finder import (
    PackageFinder,
    finder_options,
    optional_package_argument,
)
from kudo_py.cli.cluster.resources import ClusterOptions
from kudo_py.cli.output.mermaid import label
from kudo_py.engine.spec.parsed_version import DEPLOY, ParsedVersion
from kudo_py.errors import KudoError, suggest


@click.command()
@optional_package_argument
@options.name_option("--instance", "name", help="Use this Instance in place of PACKAGE.")
@options.name_option("--name", "plan", default=DEPLOY, show_default=True, help="The plan's name.")
@finder_options
@options.cluster_options
@options.asynchronous
async def graph(
    reference: str | None,
    name: str | None,
    plan: str,
    finder: PackageFinder,
    access: ClusterOptions,
) -> None:
    """Print a plan as a Mermaid flowchart. For a PACKAGE it needs no cluster.

    \b
    Examples:
      kudo plan graph --instance db --name backup
      kudo plan graph ./my-operator
    """
    if name and not reference:
        async with access.connect() as cluster:
            parsed_version = await cluster.parsed_version(await cluster.instance(name))
    elif reference and not name:
        parsed_version = (await finder.find(reference)).parsed_version("")
    else:
        raise click.UsageError("Give either a PACKAGE or --instance.")
    if plan not in parsed_version.plans:
        raise KudoError(
            f'{parsed_version} has no plan "{plan}". {suggest(plan, parsed_version.plans)}'
        )
    click.echo("\n  ".join(("flowchart TD", *flowchart(parsed_version, plan))))


def flowchart(parsed_version: ParsedVersion, name: str) -> Iterator[str]:
    """Yield the lines of a plan's Mermaid flowchart. An arrow leads to what runs next."""
    plan = parsed_version.plans[name]
    concurrency = "" if plan.concurrency == "exclusive" else plan.concurrency
    yield f"plan([{label(name, *_settings(timeout=plan.timeout, concurrency=concurrency))}])"
    before = "plan"
    for index, phase in enumerate(plan.phases or ()):
        box = f"phase{index}"
        yield f"subgraph {box} [{label(phase.name)}]"
        for position, step in enumerate(phase.steps):
            yield f"  {box}step{position}[{label(*_lines_of(parsed_version, step))}]"
            if position and parsed_version.is_serial(phase.strategy):
                yield f"  {box}step{position - 1} --> {box}step{position}"
        yield "end"
        yield f"{before} --> {box}"
        before = box if parsed_version.is_serial(plan.strategy) else before
    if plan.on_failure_plans:
        yield f"plan -. on failure .-> failure([{label(*plan.on_failure_plans)}])"
    if plan.finally_plan:
        yield f"plan -. finally .-> last([{label(plan.finally_plan)}])"


def _lines_of(parsed_version: ParsedVersion, step: Step) -> Iterator[str]:
    yield step.name
    for name in step.tasks:
        yield f"{parsed_version.tasks[name].kind}: {name}" if name in parsed_version.tasks else name
    yield from _settings(
        when=step.when,
        forEach=step.for_each,
        need=step.need,
        timeout=step.timeout,
        itemTimeout=step.item_timeout,
        retries=step.retries or None,
    )
    if step.approval:
        yield "needs approval"


def _settings(**values: Any) -> Iterator[str]:
    for key, value in values.items():
        if value not in (None, ""):
            yield f"{key}: {value if isinstance(value, str) else json.dumps(value)}"
