"""Sends the server-side apply for one object that the Instance may write."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.base.outcome import Done
from kudo_py.engine.base.trees import merged
from kudo_py.engine.data import certificates
from kudo_py.engine.fields.normalizing import normalized, with_live_claim_labels
from kudo_py.engine.fields.nulls import rejected_nulls, without_nulls
from kudo_py.engine.fields.pairing import editors_of
from kudo_py.engine.fields.preparation import PreparedApply, prepare
from kudo_py.engine.kudo_compat.unknown_fields import unknown_fields, without_field
from kudo_py.engine.objects import metadata
from kudo_py.engine.objects.authorship import authorship_of, has_same_content
from kudo_py.engine.objects.observed import Observed
from kudo_py.errors import listing
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import SECRET
from kudo_py.tasks.applier import live_fields
from kudo_py.tasks.applier.prepared_object import PreparedObject
from kudo_py.tasks.context import ApplyContext

# With this an apply creates an absent object and gets 409 for a present one, which saves a GET.
_ONLY_CREATE = {"resourceVersion": "1"}
_MAX_ATTEMPTS = 5


@dataclass(frozen=True)
class Unchanged(Done):
    """The object already had every value that was applied."""


@dataclass(frozen=True)
class Changed(Done):
    """The object was there, and has other values now."""

    editors: tuple[str, ...] = ()
    """The managers whose values were replaced."""


async def create(ctx: ApplyContext, obj: PreparedObject) -> Done:
    """Create the object. The server answers 409 if it exists."""
    _record(ctx, obj, await _apply(ctx, obj, body_of(ctx, obj), _ONLY_CREATE))
    return Done()


async def update(ctx: ApplyContext, obj: PreparedObject, seen: Observed) -> Done:
    """Apply the object over the one that exists. If the server refuses, no value has changed."""
    instance, keep = ctx.state.metadata, seen.ownership.keep
    is_ours = seen.ownership.instance == (instance.namespace, instance.name)
    body, attempts = body_of(ctx, obj, keep=keep), 0
    while live := await live_fields.read(ctx, obj, seen):
        attempts += 1
        body = with_live_claim_labels(body, live)
        apply_inputs = await live_fields.apply_inputs(ctx, obj, seen, body, live)
        prepared = prepare(body, live, apply_inputs)
        # An object that is being adopted must not change owner unnoticed. One of ours is applied in
        # the end even if it keeps changing, as with a status that is written all the time.
        is_guarded = not is_ours or attempts < _MAX_ATTEMPTS
        try:
            written = await _apply_over(ctx, obj, live, prepared, is_guarded=is_guarded)
        except ApiError as error:
            if not error.conflict or attempts == _MAX_ATTEMPTS:
                raise
        else:
            _record(ctx, obj, written, keep=keep, prepared=prepared)
            if has_same_content(live, written):
                return Unchanged()
            return Changed(editors=editors_of(written, live, is_whole=True))
    guard = {} if is_ours else {"resourceVersion": str(seen.version)}
    _record(ctx, obj, await _apply(ctx, obj, body, {"uid": seen.uid, **guard}), keep=keep)
    return Done()


def body_of(ctx: ApplyContext, obj: PreparedObject, *, keep: bool = False) -> Json:
    """Return the object as it is sent.

    `keep`: the live object is annotated to be kept, which no template can take back.
    """
    body = metadata.in_namespace(
        normalized(obj.body),
        ctx.state.metadata.namespace,
        namespaced=obj.kind.namespaced,
        owner=None if keep else obj.owner,
    )
    if keep and metadata.keep_annotation(body) == "false":
        body = merged(body, ("metadata", "annotations"), {well_known.KEEP: "true"})
    return body


def _record(
    ctx: ApplyContext,
    obj: PreparedObject,
    written: Json,
    *,
    keep: bool = False,
    prepared: PreparedApply | None = None,
) -> None:
    entry = obj.entry.replace(
        uid=written["metadata"]["uid"],
        keep=obj.entry.keep or keep,
        fields="" if obj.entry.optional else authorship_of(written).fields,
        autoscaled=prepared is not None and prepared.autoscaled,
    )
    ctx.state.record_object(entry)
    if obj.kind == SECRET and not obj.ref.namespace:
        ctx.state.update(certificates.after_writing, written)


async def _apply_over(
    ctx: ApplyContext,
    obj: PreparedObject,
    live: Json,
    prepared: PreparedApply,
    *,
    is_guarded: bool,
) -> Json:
    """Reassign the fields, which changes no value, and then change all values in one request."""
    current, refusals = live, 0
    names = ("uid", "resourceVersion") if is_guarded else ("uid",)
    while True:
        current = await live_fields.reassign(ctx, obj, current, prepared.managed_fields)
        guard = {name: current["metadata"][name] for name in names}
        try:
            return await _apply(ctx, obj, prepared.annotated_body, guard)
        except ApiError as error:
            if not (error.invalid or error.forbidden):
                raise
            refusals += 1
            if refusals < _MAX_ATTEMPTS:
                if emptied := await live_fields.empty_collections(
                    ctx, obj, prepared, current, error
                ):
                    current, prepared = emptied, replace(prepared, live=emptied)
                    continue
                if conflicting := await live_fields.conflicting_fields(ctx, obj, prepared, error):
                    prepared = prepared.removing(conflicting)
                    continue
            # Or the apply of a later, different template would remove what this one was to.
            with suppress(ApiError):
                entries = live["metadata"].get("managedFields", [])
                await live_fields.reassign(ctx, obj, current, entries)
            raise


async def _apply(ctx: ApplyContext, obj: PreparedObject, body: Json, guard: Json) -> Json:
    lenient = ctx.target.parsed_version.conventions.lenient
    body = merged(body, ("metadata",), guard)
    dropped: list[str] = []
    while True:
        try:
            written = await ctx.cluster.apply(obj.kind, body)
            break
        except ApiError as error:
            fields = unknown_fields(str(error)) if lenient and error.invalid else []
            trimmed = reduce(without_field, fields, body)
            if nulls := rejected_nulls(str(error)):
                trimmed = without_nulls(trimmed, nulls)
            if "updates to statefulset spec" in str(error):
                trimmed = metadata.without_claim_labels(trimmed)
            if trimmed == body:
                raise
            body, dropped = trimmed, dropped + fields
    if dropped:
        ctx.events.warn("UnknownField", f"{obj}: dropped the unknown {listing(dropped)}.")
    return written
