"""Dry-runs the creation of an object whose predecessor the preview has only pretended to delete."""

from collections.abc import Iterable

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.base.trees import deep_merged
from kudo_py.engine.objects.health import runs_once
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.replacement import allocations, rejections
from kudo_py.kube import ApiError, Client

_DRY_RUN = {"dryRun": "All", "fieldManager": well_known.FIELD_MANAGER}


def allocations_held(deleted: Iterable[Json | None]) -> set[str]:
    """Return the cluster IPs and node ports that the deleted objects really still hold."""
    return {each for body in deleted if body for each in allocations.allocations_of(body)}


async def as_created(
    client: Client, collection: str, body: Json, live: Json | None, held: set[str]
) -> Json:
    """Return the object as the server would store it, while the old one is still there.

    The server validates a new object before it finds that the name is taken. Its defaults come
    from a second dry run, under another name.
    """
    sent = allocations.without_allocations(body, held)
    after = await _dry_create(client, collection, sent, ref_of(body))
    if after is None and not runs_once(body):
        metadata = {key: value for key, value in body["metadata"].items() if key != "name"}
        try:
            renamed = sent | {"metadata": metadata | {"generateName": "preview-"}}
            after = await _dry_create(client, collection, renamed, ref_of(body))
        except ApiError as error:
            if error.outage:
                raise
    if after is None:
        after = body if runs_once(body) or live is None else deep_merged(live, body)
        after = after | {"status": {}}
    if sent is not body:
        after["spec"] |= {key: body["spec"][key] for key in ("clusterIP",) if key in body["spec"]}
        for port, asked in zip(after["spec"]["ports"], body["spec"].get("ports", ()), strict=False):
            port |= asked
    return after | {"metadata": dict(body["metadata"])}


async def _dry_create(client: Client, collection: str, body: Json, ref: ObjectRef) -> Json | None:
    try:
        return await client.request("POST", collection, body, query=_DRY_RUN)
    except ApiError as error:
        if not (error.conflict or rejections.is_for_predecessor(str(error), ref)):
            raise
        return None
