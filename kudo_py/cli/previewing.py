"""Showing what a change would do, for `kudo diff` and every --dry-run."""

from functools import partial

import click

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.status import Revision
from kudo_py.cli import verdicts
from kudo_py.cli.cluster import Cluster
from kudo_py.cli.text import printable, say, warn
from kudo_py.engine.target import Target
from kudo_py.errors import KudoError
from kudo_py.kube.capabilities import capabilities
from kudo_py.preview.dry_cluster import DryCluster
from kudo_py.preview.forecast import Deed, Forecast
from kudo_py.preview.notebook import Notebook
from kudo_py.render import Renderer

_LINE_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_DEED_COLOURS = {
    Deed.CREATE: "green",
    Deed.RUN: "green",
    Deed.CHANGE: "yellow",
    Deed.UNKNOWN: "yellow",
    Deed.REPLACE: "red",
    Deed.DELETE: "red",
    Deed.PRUNE: "red",
    Deed.FAIL: "red",
}

dry_run_option = click.option(
    "--dry-run",
    is_flag=True,
    help="Write nothing, and show what would happen, as `kudo diff` does.",
)


async def show_change(cluster: Cluster, instance: Instance, target: Target) -> bool:
    """For an Instance with the spec that it would have. Returns whether anything would change."""
    if instance.deleting:
        raise KudoError(f'Instance "{instance.metadata.name}" is being deleted.')
    return await _show(cluster, instance, target)


async def show_request(
    cluster: Cluster, instance: Instance, target: Target, plan: str, inputs: Json
) -> None:
    await _show(cluster, instance, target, plan, inputs)


async def _show(
    cluster: Cluster, instance: Instance, target: Target, plan: str = "", inputs: Json | None = None
) -> bool:
    # It brings in much of the controller, which a command without --dry-run does not need.
    from kudo_py.preview import questions

    async def archive(revision: Revision) -> Target | None:
        blueprint = await cluster.blueprint_of(revision)
        return Target(blueprint, revision) if blueprint else None

    if instance.spec.suspend:
        warn(verdicts.SUSPENSION)
    if run := instance.status.active_run:
        warn(f'Plan "{run.plan}" is under way, so the cluster may not stay as it is shown.')
    dry = DryCluster(cluster.client, cluster.discovery, instance)
    async with Renderer() as renderer:
        renderer.capabilities = partial(capabilities, cluster.client)
        notebook = Notebook(dry, renderer, instance, archive)
        if plan:
            forecast = await questions.of_request(notebook, target, plan, inputs or {})
        else:
            forecast = await questions.of_spec(notebook, target)
    _print(forecast)
    if any(effect.deed is Deed.FAIL for effect in forecast.effects):
        raise KudoError(f'This would fail for Instance "{instance.metadata.name}", as shown above.')
    return forecast.has_changes


def _print(forecast: Forecast) -> None:
    for section in forecast.sections:
        indent = "  " * section.depth
        click.secho(indent + printable(section.title), bold=True)
        for effect in section.effects:
            deed = click.style(f"{effect.deed}:", fg=_DEED_COLOURS.get(effect.deed))
            click.echo(f"{indent}  {deed} {printable(effect.subject)}")
            for line in effect.diff:
                click.secho(f"{indent}    {printable(line)}", fg=_LINE_COLOURS.get(line[:1]))
    if forecast.has_changes:
        pods = ", ".join(forecast.restarts)
        say(f"Pods that would restart: {pods}" if pods else "No workload would restart its pods.")
