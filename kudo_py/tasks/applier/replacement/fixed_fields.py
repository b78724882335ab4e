"""Replaces an object whose change the server has rejected, or reports why it must stay."""

from dataclasses import replace
from http import HTTPStatus

from kudo_py.api.base import GROUP, Json
from kudo_py.api.instance import Instance
from kudo_py.engine.base.outcome import Failed, Outcome
from kudo_py.engine.fields import merging
from kudo_py.engine.fields.conflicts import is_custom
from kudo_py.engine.fields.normalizing import with_live_claim_labels
from kudo_py.engine.fields.preparation import prepare
from kudo_py.engine.objects import storage
from kudo_py.engine.objects.observed import Observed, observe
from kudo_py.engine.replacement import allocations, carried, policy, rejections, stateful_sets
from kudo_py.kube import ApiError
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier import live_fields, volume_guards, writing
from kudo_py.tasks.applier.prepared_object import PreparedObject
from kudo_py.tasks.applier.replacement import dependents, growing, successors
from kudo_py.tasks.context import ApplyContext


def reject_ignored_change(obj: PreparedObject, seen: Observed) -> None:
    """Raise the error that the server omits when it silently leaves a Service headless."""
    if seen.is_headless and allocations.wants_any_address(obj.body):
        problem = "spec.clusterIP: Forbidden: may not change once set"
        raise ApiError(HTTPStatus.UNPROCESSABLE_ENTITY, f"{obj.ref} is invalid: {problem}")


def may_be_the_cause(obj: PreparedObject, error: ApiError) -> bool:
    """Return whether the server may have rejected the change, and not the object.

    `apply_object` has its own rules for a Job. A child Instance is rejected only for its
    parameters.
    """
    if obj.entry.one_off or obj.ref.key[:2] == (GROUP, Instance.KIND):
        return False
    if error.forbidden:  # By a webhook or a policy.
        return "denied" in str(error) and rejections.says_immutable(str(error))
    return error.invalid and not error.outage and "metadata.uid" not in str(error)


async def remove(
    ctx: ApplyContext, obj: PreparedObject, seen: Observed, error: ApiError
) -> Outcome:
    """Delete the object if it may be replaced. It is done once the successor can be created.

    No wording is relied on: a change is immutable if the same object is valid as a new one.
    """
    live, message = await ctx.cluster.read(obj.kind, obj.ref.name), str(error)
    if live is None or live["metadata"]["uid"] != seen.uid:
        raise ApiError(HTTPStatus.CONFLICT, "it was deleted a moment ago")
    rejection = await successors.rejection(ctx, obj, live)
    if rejection and rejection.invalid:
        raise rejection
    is_valid = rejection is None or rejections.exceeds_quota(str(rejection))
    if not (is_valid or rejections.says_immutable(message)):
        raise error
    cause = policy.describe_immutable(live, obj.body, message)
    if obj.ref.key[:2] == storage.STATEFUL_SET and stateful_sets.is_only_resized(live, obj.body):
        cause = "the size of a claim template has changed"
    elif advice := await _why_it_stays(ctx, obj, seen, live, message):
        # A custom resource's rule may forbid only some changes, and its own words say which.
        is_said = cause and not (is_custom(live) and "immutable" not in message.lower())
        reason = cause if is_said else api_errors.in_plain_words(message).rstrip(".")
        return Failed(api_errors.INVALID, f"{obj} cannot be changed in place: {reason}. {advice}")
    if rejection:
        raise rejection
    if blocked := await volume_guards.why_not_created(ctx, obj.ref, obj.body):
        return blocked
    added = await _additions_to_keep(ctx, obj, seen, live)
    if isinstance(added, Failed):
        return added
    await growing.enlarge(ctx, obj, seen)
    if waiting := await dependents.release_claims(ctx, obj, live):
        return waiting
    obj = replace(obj, entry=obj.entry.replace(keep=obj.entry.keep or seen.ownership.keep))
    return await successors.delete(
        ctx, obj, seen, live, cause or "the server refused to change it", added
    )


async def _why_it_stays(
    ctx: ApplyContext, obj: PreparedObject, seen: Observed, live: Json, rejection: str
) -> str:
    keys = []
    if obj.ref.key[:2] in policy.CONFIGURATION:
        keys = policy.keys_of_others(*await _applied_in_place(ctx, obj, seen, live))
    return policy.why_not_replaced(
        live,
        obj.body,
        rejection,
        is_kept=obj.entry.keep or observe(live).ownership.keep,
        is_restoring=growing.is_restoring(ctx, obj),
        others_keys=keys,
    ) or await dependents.why_not_deleted(ctx, obj, live)


async def _additions_to_keep(
    ctx: ApplyContext, obj: PreparedObject, seen: Observed, live: Json
) -> Json | Failed:
    """Return the fields of others that a StatefulSet's successor needs to spare its pods.

    It returns `Failed` if something would be lost without consent.
    """
    if policy.cascade_for(live, obj.body) != "Orphan":
        return {}
    body, applied = await _applied_in_place(ctx, obj, seen, live)
    may_lose = policy.annotation_of(obj.body) == "true" or growing.is_restoring(ctx, obj)
    if not may_lose and stateful_sets.holds_pods_back(live, applied):
        return Failed(api_errors.INVALID, f"{obj} {policy.LOSES_REVISION}")
    added = carried.additions_of(body, applied)
    if not (cause := added and await _why_not_kept(ctx, obj, added)):
        return added
    if not may_lose:
        return Failed(api_errors.INVALID, f"{obj} {policy.loses_additions(cause)}")
    ctx.events.warn("FieldsLost", f"{obj.ref} loses what others have added to it: {cause}")
    return {}


async def _why_not_kept(ctx: ApplyContext, obj: PreparedObject, added: Json) -> str:
    if ctx.redactor.holds_secret(added):
        return "it holds a secret value, which the status must not"
    successor = replace(obj, body=carried.with_additions(obj.body, added))
    return str(await successors.rejection(ctx, successor) or "")


async def _applied_in_place(
    ctx: ApplyContext, obj: PreparedObject, seen: Observed, live: Json
) -> tuple[Json, Json]:
    """Return the body that would be applied, and the object if that worked in place."""
    body = with_live_claim_labels(writing.body_of(ctx, obj), live)
    prepared = prepare(body, live, await live_fields.apply_inputs(ctx, obj, seen, body, live))
    return body, merging.applied(prepared.body, prepared.live)
