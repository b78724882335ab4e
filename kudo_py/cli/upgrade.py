"""`kudo upgrade`."""

from pathlib import Path

import click

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.cli import changes, options
from kudo_py.cli.cluster import Access
from kudo_py.cli.local import open_package, rehearse
from kudo_py.cli.publishing import publish, require_kubernetes
from kudo_py.cli.text import say, warn
from kudo_py.cli.waiting import until_ready
from kudo_py.render import Renderer


@click.command()
@options.folder_argument
@options.instance_option
@options.parameter_options
@options.wait_options
@options.cluster_options
@options.asynchronous
async def upgrade(
    folder: Path, name: str, given: Json, wait: bool, wait_time: int | None, access: Access
) -> None:
    """Move an Instance to the package in FOLDER, which runs its upgrade plan.

    The package must be the same operator, with a higher operatorVersion. Values of parameters
    that it no longer has are removed. The plan is rendered before anything is written.

    \b
    Example:
      kudo upgrade ./valkey --instance cache --wait
    """
    async with Renderer() as renderer:
        package = await open_package(folder, renderer)
        async with access.connect() as cluster:
            current = await cluster.instance(name)
            old, new = await cluster.blueprint(current), package.blueprint(cluster.namespace)
            wanted, target = changes.upgraded(current, old, new, given)
            await rehearse(package, renderer, wanted, target)
            await require_kubernetes(cluster, package)

            await publish(cluster, package)
            fields = {
                "/spec/operatorVersion": wanted.spec.operator_version.to_json(),
                "/spec/parameters": wanted.spec.parameters,
            }
            written = Instance.model_validate(await cluster.set_fields(current, fields))
            for dropped in sorted(current.spec.parameters.keys() - wanted.spec.parameters.keys()):
                warn(f'{new} has no parameter "{dropped}", so its value was removed.')
            say(f"instance {cluster.namespace}/{name} updated")
            if wait:
                await until_ready(cluster, written, wait_time)
