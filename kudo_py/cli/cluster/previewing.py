"""Computes and shows what a change would do, for `kudo diff` and every --dry-run."""

from functools import partial

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.revisions import Revision
from kudo_py.cli.cluster.resources import ClusterClient
from kudo_py.cli.output.diffs import show_diff
from kudo_py.cli.output.text import warn
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.errors import KudoError
from kudo_py.kube.discovery import capabilities
from kudo_py.preview.dry_run_cluster import DryRunCluster
from kudo_py.preview.dry_run_context import new_dry_run
from kudo_py.render import Renderer
from kudo_py.tasks.effects import Action
from kudo_py.views import readiness


async def show_change(cluster: ClusterClient, instance: Instance, desired: DesiredState) -> bool:
    """Show what would happen to an Instance with this spec; return whether anything changes."""
    if instance.deleting:
        raise KudoError(f'Instance "{instance.metadata.name}" is being deleted.')
    return await _preview(cluster, instance, desired)


async def show_request(
    cluster: ClusterClient, instance: Instance, desired: DesiredState, plan: str, inputs: Json
) -> None:
    """Show what a requested plan would do."""
    await _preview(cluster, instance, desired, plan, inputs)


async def _preview(
    cluster: ClusterClient,
    instance: Instance,
    desired: DesiredState,
    plan: str = "",
    inputs: Json | None = None,
) -> bool:
    # It brings in much of the controller, which a command without --dry-run does not need.
    from kudo_py.preview import previews

    async def archive(revision: Revision) -> DesiredState | None:
        parsed_version = await cluster.version_for_revision(revision)
        return DesiredState(parsed_version, revision) if parsed_version else None

    if instance.spec.suspend:
        warn(readiness.SUSPENSION)
    for run in instance.status.active_runs:
        warn(f'Plan "{run.plan}" is under way, so the cluster may not stay as it is shown.')
    dry = DryRunCluster(cluster.client, cluster.discovery, instance)
    async with Renderer() as renderer:
        renderer.capabilities = partial(capabilities, cluster.client)
        dry_run = new_dry_run(dry, renderer, instance, archive)
        if plan:
            result = await previews.preview_request(dry_run, desired, plan, inputs or {})
        else:
            result = await previews.preview_spec(dry_run, desired)
    show_diff(result)
    if any(effect.action is Action.FAIL for effect in result.effects):
        raise KudoError(f'This would fail for Instance "{instance.metadata.name}", as shown above.')
    return result.has_changes
