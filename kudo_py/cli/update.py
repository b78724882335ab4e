"""`kudo update`."""

import click

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.cli import changes, options
from kudo_py.cli.cluster import Access
from kudo_py.cli.text import say, warn
from kudo_py.cli.waiting import until_ready
from kudo_py.engine.choice import attempt_for
from kudo_py.engine.target import Target
from kudo_py.engine.values import same
from kudo_py.errors import KudoError
from kudo_py.render import Renderer, RenderError
from kudo_py.tasks import preview


@click.command()
@options.instance_option
@options.parameter_options
@click.option(
    "--unset",
    multiple=True,
    metavar="NAME",
    help="Remove a parameter's value, so that its default applies. Repeatable.",
)
@options.wait_options
@options.cluster_options
@options.asynchronous
async def update(
    name: str,
    given: Json,
    unset: tuple[str, ...],
    wait: bool,
    wait_time: int | None,
    access: Access,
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
        wanted, target = changes.updated(current, await cluster.blueprint(current), given, unset)
        if same(wanted.spec.parameters, current.spec.parameters):
            warn(f"Instance {name} already has these values, so no plan runs for them.")
        else:
            await _rehearse(wanted, target)
            body = await cluster.set_fields(current, {"/spec/parameters": wanted.spec.parameters})
            current = Instance.model_validate(body)
        say(f"Instance {name} was updated.")  # Either way, as KUDO's scripts expect.
        if wait:
            await until_ready(cluster, current, wait_time)


async def _rehearse(instance: Instance, target: Target) -> None:
    """From the cluster's OperatorVersion, since no package is at hand."""
    attempt = attempt_for(instance.status, target)
    async with Renderer() as renderer:
        for plan in attempt.remaining if attempt else ():
            try:
                await preview(renderer, instance, target, plan)
            except RenderError as error:
                raise KudoError(
                    f'Plan "{plan}" of {target.blueprint} cannot be rendered with these values, '
                    f"so nothing was changed.\n{error}"
                ) from None
