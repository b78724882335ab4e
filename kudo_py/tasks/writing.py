"""Server-side apply of one object that the Instance has the right to write."""

from functools import reduce

from kudo_py.api import marks
from kudo_py.api.base import Json
from kudo_py.engine import stamping
from kudo_py.engine.authorship import authorship_of
from kudo_py.engine.observed import Observed
from kudo_py.engine.outcome import Done
from kudo_py.engine.trees import merged
from kudo_py.engine.unknown_fields import unknown_fields, without_field
from kudo_py.errors import listing
from kudo_py.kube import ApiError
from kudo_py.tasks.placement import Placement
from kudo_py.tasks.scope import Site

# With this an apply creates an absent object and gets 409 for a present one, which saves a GET.
_ONLY_CREATE = {"resourceVersion": "1"}


async def create(site: Site, item: Placement) -> Done:
    """Create the object. The server answers 409 if it exists."""
    return await _write(site, item, _ONLY_CREATE)


async def update(site: Site, item: Placement, seen: Observed) -> Done:
    """Apply the object over the one that exists."""
    cluster, name, instance = site.cluster, item.ref.name, site.journal.metadata
    if seen.written_by_kudo:
        await cluster.inherit_fields(item.kind, name)
        seen = await cluster.seen(item.kind, name) or seen
    # Between two owners the object must not change hands unseen.
    is_ours = seen.claim.instance == (instance.namespace, instance.name)
    guard = {} if is_ours else {"resourceVersion": str(seen.version)}
    return await _write(site, item, {"uid": seen.uid, **guard}, keep=seen.claim.keep)


async def _write(site: Site, item: Placement, guard: Json, *, keep: bool = False) -> Done:
    """`keep`: the live object is annotated to be kept, which no template can take back."""
    instance = site.journal.metadata
    body = stamping.placed(
        stamping.without_string_data(item.body),
        instance.namespace,
        namespaced=item.kind.namespaced,
        owner=None if keep else item.owner,
    )
    body = merged(body, ("metadata",), guard)
    if keep and stamping.keep_annotation(body) == "false":
        body = merged(body, ("metadata", "annotations"), {marks.KEEP: "true"})
    written = await _apply(site, item, body)
    fields = "" if item.entry.optional else authorship_of(written).fields
    uid = written["metadata"]["uid"]
    site.journal.note(item.entry.but(uid=uid, keep=item.entry.keep or keep, fields=fields))
    return Done()


async def _apply(site: Site, item: Placement, body: Json) -> Json:
    lenient = site.target.blueprint.conventions.lenient
    dropped: list[str] = []
    while True:
        try:
            written = await site.cluster.apply(item.kind, body)
            break
        except ApiError as error:
            fields = unknown_fields(str(error)) if lenient and error.invalid else []
            trimmed = reduce(without_field, fields, body)
            if "updates to statefulset spec" in str(error):
                trimmed = stamping.without_claim_labels(trimmed)
            if trimmed == body:
                raise
            body, dropped = trimmed, dropped + fields
    if dropped:
        site.journal.warn("UnknownField", f"{item}: dropped the unknown {listing(dropped)}.")
    return written
