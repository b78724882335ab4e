"""`kudo uninstall`."""

from contextlib import aclosing, suppress

import click

from kudo_py.api import marks
from kudo_py.api.base import API_VERSION
from kudo_py.api.instance import Instance
from kudo_py.api.inventory import InventoryEntry
from kudo_py.cli import options, typed, verdicts
from kudo_py.cli.cluster import Access, Cluster
from kudo_py.cli.text import say, warn
from kudo_py.cli.waiting import Wait, waiting
from kudo_py.engine import volumes
from kudo_py.engine.artifacts import kept_with_claims
from kudo_py.engine.blueprint import CLEANUP
from kudo_py.engine.deletion import cleanup_was_skipped
from kudo_py.engine.observed import observe
from kudo_py.errors import KudoError, listing
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import CLAIM


@click.command()
@options.instance_option
@options.wait_options
@options.cluster_options
@options.asynchronous
async def uninstall(name: str, wait: bool, wait_time: int | None, access: Access) -> None:
    """Delete an Instance and its objects, after its cleanup plan if it has one.

    Objects that are kept, such as volume claims, stay. So do the Operator
    and the OperatorVersion. With --wait, it says what holds up the deletion.

    \b
    Example:
      kudo uninstall --instance cache --wait
    """
    async with access.connect() as cluster:
        instance = await cluster.instance(name)
        _require_no_last_copy(instance)
        if owner := await typed.owner_of(cluster, instance):  # Or that would make it again.
            await cluster.client.delete(owner.path, uid=owner.typed.metadata.uid)
        else:
            await cluster.client.delete(cluster.path(Instance, name), uid=instance.metadata.uid)
        if await _goes_without_cleanup(cluster, instance):
            warn(
                f'OperatorVersion "{instance.spec.operator_version.name}" is gone, so its '
                f'"{CLEANUP}" plan cannot run. Do by hand what that plan would have done.'
            )
        if wait:
            async with waiting(cluster, instance, wait_time) as under_way:
                instance = await under_way.for_instance(
                    instance, verdicts.is_gone, verdicts.deletion_is_observed
                )
                for entry in instance.status.inventory:
                    if not entry.keep:
                        await _until_collected(under_way, entry, instance)
                if owner:
                    await owner.until_gone(under_way)
        if owner:
            say(f"{owner.kind.name.lower()}.{owner.kind.api_version}/{name} deleted")
        say(f"instance.{API_VERSION}/{name} deleted")
        if kept := await _kept(cluster, instance):
            say(f"Kept, until you delete them yourself: {listing(kept, most=20)}")


def _require_no_last_copy(instance: Instance) -> None:
    """A deleted claim goes for good with the pod that keeps it."""
    accepted = volumes.accepted_losses(instance.metadata)
    held = [each for each in instance.status.claims if each.held_by and each.name not in accepted]
    if not instance.deleting and (trouble := volumes.trouble(instance.metadata, held)):
        raise KudoError(f"Nothing was uninstalled. {trouble.message}")


async def _goes_without_cleanup(cluster: Cluster, instance: Instance) -> bool:
    if cleanup_was_skipped(instance.status):
        with suppress(ApiError):  # As for the kept objects, a footnote must not fail the deletion.
            found = await cluster.find_blueprint(instance)
            return not (found or await cluster.find_completed_blueprint(instance))
    return False


async def _kept(cluster: Cluster, instance: Instance) -> list[str]:
    """With the claims that its StatefulSets made, which are not in the inventory."""
    kept = {str(entry) for entry in instance.status.inventory if entry.keep}
    kept.update(map(str, kept_with_claims(instance.status)))
    selector = {"labelSelector": f"{marks.INSTANCE}={instance.metadata.name}"}
    with suppress(ApiError):  # The deletion has happened, and a footnote must not fail it.
        for claim in (await cluster.client.get(CLAIM.path(cluster.namespace), selector))["items"]:
            if not claim["metadata"].keys() & {"ownerReferences", "deletionTimestamp"}:
                kept.add(f"{CLAIM.name} {claim['metadata']['name']}")
    return sorted(kept)


async def _until_collected(wait: Wait, entry: InventoryEntry, owner: Instance) -> None:
    """Without a finalizer the Instance goes at once, and the garbage collector does the rest."""
    wait.holdup = f"Waiting for the garbage collector to delete {entry}"
    try:
        kind = await wait.cluster.discovery.find(entry.api_version, entry.kind)
        if kind is None:
            return
        async with aclosing(wait.states(kind, entry.name, entry.uid)) as states:
            async for body in states:
                seen = observe(body) if body else None
                if seen and seen.held_by:
                    wait.holdup = f"Waiting for {entry}: {seen.lingering}"
                    wait.note(wait.holdup)
                elif seen is None or seen.claim.owner_uid != owner.metadata.uid:
                    return
    except ApiError as error:
        if not error.forbidden:  # The right to delete an Instance is not one to read its Secrets.
            raise
