"""`kudo update`."""

import click

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.cli import changes, options
from kudo_py.cli.cluster import Access
from kudo_py.cli.text import say
from kudo_py.cli.waiting import until_ready


@click.command()
@options.instance_option
@options.parameter_options
@options.wait_options
@options.cluster_options
@options.asynchronous
async def update(name: str, given: Json, wait: bool, wait_time: int | None, access: Access) -> None:
    """Change an Instance's parameters, which runs the plans that they trigger.

    The values are checked before anything is written. Other parameters stay as they are.

    \b
    Example:
      kudo update --instance cache -p replicas=2 --wait
    """
    if not given:
        raise click.UsageError("There is nothing to change. Give a value with -p or -P.")
    async with access.connect() as cluster:
        current = await cluster.instance(name)
        wanted, _ = changes.updated(current, await cluster.blueprint(current), given)
        body = await cluster.set_fields(current, {"/spec/parameters": wanted.spec.parameters})
        written = Instance.model_validate(body)
        say(f"Instance {name} was updated.")
        if written.metadata.generation == current.metadata.generation:
            say("It already had these values, so no new plan runs.")
        if wait:
            await until_ready(cluster, written, wait_time)
