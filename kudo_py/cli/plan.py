"""`kudo plan`."""

from uuid import uuid4

import click

from kudo_py.api.instance import Instance
from kudo_py.cli import options, verdicts
from kudo_py.cli.cluster import Access, Cluster
from kudo_py.cli.formats import formatted
from kudo_py.cli.plan_tree import every_plan, history_line, instance_node
from kudo_py.cli.requests import Answer, check_request
from kudo_py.cli.text import Node, say, tree, warn
from kudo_py.cli.waiting import waiting


@click.group()
def plan() -> None:
    """Show and run the plans of an Instance."""


@plan.command()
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
    help="When --wait gives up. The work itself goes on. By default, or with 0, there is no limit.",
)
@options.output_option
@options.cluster_options
@options.asynchronous
async def status(
    name: str, wait: bool, wait_time: int | None, output: str | None, access: Access
) -> None:
    """Show the running or latest plan, step by step.

    Times are in UTC. With -o, it prints the Instance's whole status, and does not wait.
    """
    if wait_time is not None and not wait:
        warn(options.IDLE_WAIT_TIME)
    if wait and output:  # As KUDO does, for the scripts that pass both.
        warn("With -o the status is printed at once. To wait, first run this without -o.")
    async with access.connect() as cluster:
        body = await cluster.instance_body(name)
        if output:
            click.echo(formatted(body.get("status", {}), output), nl=False)
            return
        instance = Instance.model_validate(body)
        if wait:
            async with waiting(cluster, instance, wait_time or None, transient=True) as under_way:
                instance = await under_way.for_instance(instance, verdicts.is_idle)
        await _draw(cluster, instance)
        if wait:
            verdicts.require_success(instance)
        elif not verdicts.is_observed(instance):
            say("No controller has taken up the latest spec yet.")
        elif not instance.status.active_run and (holdup := verdicts.holdup(instance)):
            say(f"Not ready: {holdup}")


@plan.command()
@options.instance_option
@options.cluster_options
@options.asynchronous
async def history(name: str, access: Access) -> None:
    """Show when each plan last ran, and how it ended."""
    async with access.connect() as cluster:
        instance = await cluster.instance(name)
        for each in every_plan(instance, await cluster.blueprint_to_show(instance)).values():
            say(history_line(instance, each))


@plan.command()
@options.instance_option
@options.name_option("--name", "plan_name", required=True, help="The plan's name.")
@options.wait_options
@options.cluster_options
@options.asynchronous
async def trigger(
    name: str, plan_name: str, wait: bool, wait_time: int | None, access: Access
) -> None:
    """Run a plan, such as a backup, or try a failed one again.

    It starts when no other plan is running. If an earlier request for the same plan is running,
    that run is cut short. --wait follows the run that this command asked for, and no other.

    \b
    Example:
      kudo plan trigger --instance db --name backup --wait
    """
    async with access.connect() as cluster:
        current = await cluster.instance(name)
        check_request(current, await cluster.find_blueprint(current), plan_name)
        request = {"/spec/planExecution": {"planName": plan_name, "uid": str(uuid4())}}
        written = Instance.model_validate(await cluster.set_fields(current, request))
        say(f"Triggered {plan_name} plan for {cluster.namespace}/{name} instance")
        if wait:
            async with waiting(cluster, written, wait_time) as under_way:
                await under_way.for_instance(written, Answer().is_complete)


async def _draw(cluster: Cluster, instance: Instance) -> None:
    node = instance_node(instance, await cluster.blueprint_to_show(instance))
    say(f'Plan(s) for "{instance.metadata.name}" in namespace "{cluster.namespace}":')
    click.echo(tree(Node(".", [node])))
