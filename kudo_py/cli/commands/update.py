"""`kudo update`."""

import click

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.cli.arguments import changes, options
from kudo_py.cli.cluster import previewing, typed
from kudo_py.cli.cluster.preflight import run_stored_preflight
from kudo_py.cli.cluster.resources import ClusterOptions
from kudo_py.cli.cluster.waiting import until_ready
from kudo_py.cli.output.text import say, warn
from kudo_py.engine.base.canonical import same


@click.command()
@options.instance_option
@options.parameter_options
@click.option(
    "--unset",
    multiple=True,
    metavar="NAME",
    help="Remove a parameter's value, so that its default applies. Repeatable.",
)
@options.dry_run_option
@options.wait_options
@options.cluster_options
@options.asynchronous
async def update(
    name: str,
    given: Json,
    unset: tuple[str, ...],
    dry_run: bool,
    wait: bool,
    wait_time: int | None,
    access: ClusterOptions,
) -> None:
    """Change an Instance's parameters, which runs the plans that they trigger.

    The values are checked, and those plans are rendered, before anything is written. Other
    parameters stay as they are.

    \b
    Examples:
      kudo update --instance cache -p replicas=2 --wait
      kudo update --instance cache --unset replicas
    """
    if not (given or unset):
        raise click.UsageError("There is nothing to change. Use -p, -P or --unset.")
    if "" in unset:
        raise click.UsageError("--unset takes a parameter's name, and this one is empty.")
    if both := next((each for each in unset if each in given), None):
        raise click.UsageError(f'"{both}" is both set and unset. Choose one.')
    async with access.connect() as cluster:
        current = await cluster.instance(name)
        if owner := await typed.find_owner(cluster, current):
            current = owner.with_requested_parameters(current)
        wanted, desired = changes.prepare_update(
            current, await cluster.parsed_version(current), given, unset
        )
        if dry_run:
            await previewing.show_change(cluster, wanted, desired)
            return
        if same(wanted.spec.parameters, current.spec.parameters):
            warn(f"Instance {name} already has these values, so no plan runs for them.")
        elif owner:
            await run_stored_preflight(wanted, desired, cluster)
            owner = await owner.change(wanted, desired.parsed_version)
        else:
            await run_stored_preflight(wanted, desired, cluster)
            body = await cluster.set_fields(current, {"/spec/parameters": wanted.spec.parameters})
            current = Instance.model_validate(body)
        say(f"Instance {name} was updated.")  # Either way, as KUDO's scripts expect.
        if wait and owner:
            await owner.until_ready(current, wait_time)
        elif wait:
            await until_ready(cluster, current, wait_time)
