"""`kudo uninstall`, which deletes an Instance and lists what it leaves."""

from contextlib import aclosing, suppress

import click

from kudo_py.api import well_known
from kudo_py.api.base import API_VERSION
from kudo_py.api.instance import Instance
from kudo_py.api.inventory import InventoryEntry
from kudo_py.cli.arguments import options
from kudo_py.cli.cluster import typed, wait_conditions
from kudo_py.cli.cluster.resources import ClusterClient, ClusterOptions
from kudo_py.cli.cluster.waiting import Wait, waiting
from kudo_py.cli.commands.uninstall.kept_objects import find_descendants, list_kept_objects
from kudo_py.cli.output.text import say, warn
from kudo_py.engine.data import volumes
from kudo_py.engine.objects.observed import observe
from kudo_py.engine.scheduling.deletion import cleanup_shortfall, cleanup_was_skipped
from kudo_py.engine.spec.parsed_version import CLEANUP
from kudo_py.errors import KudoError
from kudo_py.kube import ApiError

_BY_HAND = "Do by hand what that plan would have done."


@click.command()
@options.instance_option
@options.wait_options
@options.cluster_options
@options.asynchronous
async def uninstall(name: str, wait: bool, wait_time: int | None, access: ClusterOptions) -> None:
    """Delete an Instance and its objects, after its cleanup plan if it has one.

    It lists the objects that are kept, such as volume claims and generated
    passwords. The Operator and the OperatorVersion stay too. With --wait, it
    says what delays the deletion.

    \b
    Example:
      kudo uninstall --instance cache --wait
    """
    async with access.connect() as cluster:
        instance = await cluster.instance(name)
        _require_no_last_copy(instance)
        children = await find_descendants(cluster, instance)
        if owner := await typed.find_owner(cluster, instance):  # It would recreate the Instance.
            await cluster.client.delete(owner.path, uid=owner.typed.metadata.uid)
        else:
            await cluster.client.delete(cluster.path(Instance, name), uid=instance.metadata.uid)
        if cause := await _why_no_cleanup(cluster, instance):
            warn(f'{cause}, so its "{CLEANUP}" plan cannot run. {_BY_HAND}')
        if wait:
            async with waiting(cluster, instance, wait_time) as progress_wait:
                instance = await progress_wait.for_instance(
                    instance, wait_conditions.is_gone, wait_conditions.deletion_is_observed
                )
                for entry in instance.status.inventory:
                    if not entry.keep:
                        await _until_collected(progress_wait, entry, instance)
                if owner:
                    await owner.until_gone(progress_wait)
            if not cause and cleanup_was_skipped(instance.status):
                warn(f"{cleanup_shortfall(instance.status)}. {_BY_HAND}")
        if owner:
            say(f"{owner.kind.name.lower()}.{owner.kind.api_version}/{name} deleted")
        say(f"instance.{API_VERSION}/{name} deleted")
        kept = {
            each for one in (instance, *children) for each in await list_kept_objects(cluster, one)
        }
        if kept:
            say(f"Kept, until you delete them yourself: {', '.join(sorted(kept))}")


def _require_no_last_copy(instance: Instance) -> None:
    """Fail if a deleted claim is kept only by a pod, since it would be lost with that pod."""
    accepted = volumes.accepted_losses(instance.metadata)
    held = [each for each in instance.status.claims if each.held_by and each.name not in accepted]
    if not instance.deleting and (trouble := volumes.claims_blocker(instance.metadata, held)):
        raise KudoError(f"Nothing was uninstalled. {trouble.message}")


async def _why_no_cleanup(cluster: ClusterClient, instance: Instance) -> str:
    """Return why its cleanup plan cannot run, as far as that can be told beforehand."""
    if not cleanup_was_skipped(instance.status):
        return ""
    with suppress(ApiError):  # A warning is no reason to fail the deletion.
        found = await cluster.find_version(instance)
        if not (found or await cluster.find_completed_version(instance)):
            return f'OperatorVersion "{instance.spec.operator_version.name}" is gone'
    if well_known.FINALIZER not in instance.metadata.finalizers:
        return f"The Instance does not have the finalizer {well_known.FINALIZER}"
    return ""


async def _until_collected(wait: Wait, entry: InventoryEntry, owner: Instance) -> None:
    """Wait until the garbage collector has deleted an object.

    Without a finalizer the Instance is gone at once, while its objects still exist.
    """
    wait.waiting_for = f"Waiting for the garbage collector to delete {entry}"
    try:
        kind = await wait.cluster.discovery.find(entry.api_version, entry.kind)
        if kind is None:
            return
        async with aclosing(wait.states(kind, entry.name, entry.uid)) as states:
            async for body in states:
                seen = observe(body) if body else None
                if seen and seen.held_by:
                    wait.waiting_for = f"Waiting for {entry}: {seen.deletion_message}"
                    wait.note(wait.waiting_for)
                elif seen is None or seen.ownership.owner_uid != owner.metadata.uid:
                    return
    except ApiError as error:
        if not error.forbidden:  # The right to delete an Instance is not one to read its Secrets.
            raise
