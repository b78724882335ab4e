"""What must hold before an Instance's first run, since it may be a copy from a backup."""

from itertools import product

from kudo_py.api import well_known
from kudo_py.api.base import API_VERSION, Json
from kudo_py.api.custom_resource import TYPED_API_VERSION
from kudo_py.api.instance import Instance
from kudo_py.api.status import ClaimStatus
from kudo_py.controller.context import orphan_marker
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.controller.context.writer import OutdatedError
from kudo_py.controller.instance.volumes import Finder
from kudo_py.engine.data import checkpoints, volumes
from kudo_py.engine.objects.health import HealthState
from kudo_py.engine.objects.ownership import AWAITING_RESTORE
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.engine.triggers import run_controls
from kudo_py.errors import listing
from kudo_py.kube.kinds import CLAIM, CONFIG_MAP, SECRET, is_name

_MAX_LISTED = 5


async def prepare(journal: ReconcileContext) -> Blocker | None:
    """Take up what the Instance knew before its backup. Return what it must still wait for."""
    if checkpoints.has_run(journal.status):
        return None
    if journal.instance.deleting:
        return Blocker("Deleting", "Being deleted.", stalled=False)
    await _drop_stale_directives(journal)
    if journal.status.observed_generation < 0:
        await _resume(journal)
    return (
        await _stale_owner(journal)
        or await _missing_data(journal)
        or checkpoints.skipped_change(journal.instance, journal.parsed_version)
    )


async def _stale_owner(journal: ReconcileContext) -> Blocker | None:
    """The garbage collector is about to delete such an Instance, so it must not start anything."""
    for owner in journal.metadata.owner_references:
        is_ours = owner["apiVersion"] == TYPED_API_VERSION or _is_parent(owner)
        if is_ours and not await _exists(journal, owner):
            message = (
                f'Its owner is an earlier {owner["kind"]} "{owner["name"]}", so Kubernetes will '
                "delete it. Its data stays, and the present owner creates it again."
            )
            return Blocker("OwnerGone", message, stalled=False)
    return None


def _is_parent(owner: Json) -> bool:
    return (owner["apiVersion"], owner["kind"]) == (API_VERSION, Instance.KIND)


async def _exists(journal: ReconcileContext, owner: Json) -> bool:
    manager, key = journal.manager, (journal.metadata.namespace, owner["name"])
    parent = manager.instances.get(key) if _is_parent(owner) else None
    if parent and parent.metadata.uid == owner["uid"]:
        return True
    kind = await manager.discovery.find(owner["apiVersion"], owner["kind"])
    body = await manager.client.find(kind.path(*key)) if kind and is_name(key[1]) else None
    return body is not None and body["metadata"]["uid"] == owner["uid"]


async def _drop_stale_directives(journal: ReconcileContext) -> None:
    """An approval from before the first run was given to another Instance of this name."""
    if stale := journal.metadata.annotations.keys() & run_controls.ANNOTATIONS:
        await journal.writer.annotate(dict.fromkeys(stale))
        raise OutdatedError


async def _resume(journal: ReconcileContext) -> None:
    journal.status = checkpoints.first_status(journal.instance)
    if well_known.FINALIZER in journal.metadata.finalizers:
        await orphan_marker.create(journal.manager.client, journal.metadata)
    if request := journal.status.last_request:
        journal.inform(
            "Restored",
            f'The request for plan "{request.plan_name}" in spec.planExecution is from before the '
            "backup, and is not run. To run it, ask again with a new `uid`.",
        )


async def _missing_data(journal: ReconcileContext) -> Blocker | None:
    claims, secrets, config_maps = checkpoints.awaited(journal.metadata)
    finder, records, missing, replaced = Finder(journal), [], [], []
    for name in claims:
        seen = await finder.find(name)
        if seen is None or seen.held_by is not None or seen.health.verdict is HealthState.FAILED:
            missing.append((CLAIM, name))
        elif seen.claim.instance not in (None, journal.key):  # A child's.
            replaced += [] if seen.volume and seen.volume.has_data else [name]
        elif volumes.is_restored(seen, journal.metadata):
            records.append(ClaimStatus(name=name, uid=seen.uid if seen.claim.instance else ""))
        else:
            replaced.append(name)
    most = len(missing) + _MAX_LISTED  # Each that is missing takes a watch.
    for kind, name in (*product([SECRET], secrets), *product([CONFIG_MAP], config_maps)):
        if len(missing) < most and not await journal.cluster.follow(kind, name, "exists", bool):
            missing.append((kind, name))
    if replaced:
        return volumes.lost(journal.metadata, replaced)
    if not missing:
        journal.status = journal.status.replace(claims=tuple(records))
        return None
    accepted = sorted(volumes.accepted_losses(journal.metadata))
    names = [name for _, name in missing]
    return Blocker(
        AWAITING_RESTORE,
        f"It was restored from a backup, and waits for "
        f"{listing((f'{kind.name} {name}' for kind, name in missing), _MAX_LISTED)}. Restore "
        "that too, and it goes on. To start afresh without that data, run "
        f"{volumes.how_to_accept(journal.metadata, names, besides=accepted)}.",
    )
