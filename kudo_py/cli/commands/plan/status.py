"""`kudo plan status`."""

import json

import click

from kudo_py.api.instance import Instance
from kudo_py.cli.arguments import options
from kudo_py.cli.cluster import wait_conditions
from kudo_py.cli.cluster.resources import ClusterClient, ClusterOptions
from kudo_py.cli.cluster.waiting import waiting
from kudo_py.cli.commands.plan.runs import fetch_plan_runs
from kudo_py.cli.output.formats import format_data
from kudo_py.cli.output.plan_tree import instance_node
from kudo_py.cli.output.text import Node, format_tree, say, warn
from kudo_py.views.automation import check_lines, trigger_lines
from kudo_py.views.plans import plan_tree
from kudo_py.views.readiness import status_notice
from kudo_py.views.runs import queued_runs
from kudo_py.views.schedules import schedule_lines


@click.command()
@options.instance_option
@click.option(
    "--wait",
    is_flag=True,
    help="First wait until no plan is running or due. Fail if the last one failed.",
)
@click.option(
    "--wait-time",
    type=click.IntRange(min=0),
    metavar="SECONDS",
    help="How long --wait waits. The work continues afterwards. The default, 0, means no limit.",
)
@options.output_option
@options.cluster_options
@options.asynchronous
async def status(
    name: str, wait: bool, wait_time: int | None, output: str | None, access: ClusterOptions
) -> None:
    """Show the running or latest plan, step by step.

    It then lists the queued PlanRuns, the checks, triggers and schedules, and the outputs.
    Times are in UTC. With -o, it prints the Instance's whole status, and does not wait.
    """
    if wait_time is not None and not wait:
        warn(options.WAIT_TIME_WITHOUT_WAIT)
    if wait and output:  # As KUDO does, for the scripts that pass both.
        warn("With -o the status is printed at once. To wait, first run this without -o.")
    async with access.connect() as cluster:
        body = await cluster.instance_body(name)
        if output:
            click.echo(format_data(body.get("status", {}), output), nl=False)
            return
        instance = Instance.model_validate(body)
        if wait:
            async with waiting(
                cluster, instance, wait_time or None, transient=True
            ) as progress_wait:
                instance = await progress_wait.for_instance(instance, wait_conditions.is_idle)
        await _show_status(cluster, instance)
        if wait:
            wait_conditions.require_success(instance)
        elif notice := status_notice(instance):
            say(notice)


async def _show_status(cluster: ClusterClient, instance: Instance) -> None:
    version = await cluster.version_to_show(instance)
    node = instance_node(plan_tree(instance, version))
    say(f'Plan(s) for "{instance.metadata.name}" in namespace "{cluster.namespace}":')
    click.echo(format_tree(Node(".", [node])))
    if queue := queued_runs(instance, await fetch_plan_runs(cluster, instance)):
        say("Queued:")
        for place, each in enumerate(queue, 1):
            say(f"  {place}. {each.plan} ({each.origin})")
    sections = {
        "Checks": check_lines(instance),
        "Triggers": trigger_lines(instance, version),
        "Schedules": schedule_lines(instance),
    }
    for title, lines in sections.items():
        if lines:
            say(f"{title}:")
            for line in lines:
                say(f"  {line}")
    if outputs := instance.status.outputs:
        say("Outputs:")
        for key, value in outputs.items():
            say(f"  {key}: {value if isinstance(value, str) else json.dumps(value)}")
