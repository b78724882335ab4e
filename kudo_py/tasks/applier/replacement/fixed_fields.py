"""Replacing an object whose change the server has refused, or saying why it must stay."""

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


def refuse_what_would_be_ignored(item: PreparedObject, seen: Observed) -> None:
    """Raise the error that the server spares a headless Service, which it just leaves headless."""
    if seen.is_headless and allocations.wants_any_address(item.body):
        problem = "spec.clusterIP: Forbidden: may not change once set"
        raise ApiError(HTTPStatus.UNPROCESSABLE_ENTITY, f"{item.ref} is invalid: {problem}")


def may_be_the_cause(item: PreparedObject, error: ApiError) -> bool:
    """Return whether the server may have refused the change, and not the object.

    Placing has its own rules for a Job. A child Instance's refusals are about its parameters.
    """
    if item.entry.one_off or item.ref.key[:2] == (GROUP, Instance.KIND):
        return False
    if error.forbidden:  # By a webhook or a policy.
        return "denied" in str(error) and rejections.says_immutable(str(error))
    return error.invalid and not error.outage and "metadata.uid" not in str(error)


async def remove(
    ctx: ApplyContext, item: PreparedObject, seen: Observed, error: ApiError
) -> Outcome:
    """Delete the object if it may be replaced. It is done once the successor can be created.

    No wording is relied on: a change is immutable if the same object is valid as a new one.
    """
    live, message = await ctx.cluster.read(item.kind, item.ref.name), str(error)
    if live is None or live["metadata"]["uid"] != seen.uid:
        raise ApiError(HTTPStatus.CONFLICT, "it was deleted a moment ago")
    rejection = await successors.rejection(ctx, item, live)
    if rejection and rejection.invalid:
        raise rejection
    is_valid = rejection is None or rejections.exceeds_quota(str(rejection))
    if not (is_valid or rejections.says_immutable(message)):
        raise error
    cause = policy.describe_immutable(live, item.body, message)
    if item.ref.key[:2] == storage.STATEFUL_SET and stateful_sets.is_only_resized(live, item.body):
        cause = "the size of a claim template has changed"
    elif advice := await _why_it_stays(ctx, item, seen, live, message):
        # A custom resource's rule may forbid only some changes, and its own words say which.
        is_said = cause and not (is_custom(live) and "immutable" not in message.lower())
        reason = cause if is_said else api_errors.in_plain_words(message).rstrip(".")
        return Failed(api_errors.INVALID, f"{item} cannot be changed in place: {reason}. {advice}")
    if rejection:
        raise rejection
    if blocked := await volume_guards.why_not_created(ctx, item.ref, item.body):
        return blocked
    added = await _additions_to_keep(ctx, item, seen, live)
    if isinstance(added, Failed):
        return added
    await growing.enlarge(ctx, item, seen)
    if waiting := await dependents.release_claims(ctx, item, live):
        return waiting
    item = replace(item, entry=item.entry.replace(keep=item.entry.keep or seen.ownership.keep))
    return await successors.delete(
        ctx, item, seen, live, cause or "the server refused to change it", added
    )


async def _why_it_stays(
    ctx: ApplyContext, item: PreparedObject, seen: Observed, live: Json, rejection: str
) -> str:
    keys = []
    if item.ref.key[:2] in policy.CONFIGURATION:
        keys = policy.keys_of_others(*await _applied_in_place(ctx, item, seen, live))
    return policy.why_not_replaced(
        live,
        item.body,
        rejection,
        is_kept=item.entry.keep or observe(live).ownership.keep,
        is_restoring=growing.is_restoring(ctx, item),
        others_keys=keys,
    ) or await dependents.why_not_deleted(ctx, item, live)


async def _additions_to_keep(
    ctx: ApplyContext, item: PreparedObject, seen: Observed, live: Json
) -> Json | Failed:
    """Return what others have added, or a refusal if something would be lost without consent."""
    if policy.cascade_for(live, item.body) != "Orphan":
        return {}
    body, applied = await _applied_in_place(ctx, item, seen, live)
    may_lose = policy.annotation_of(item.body) == "true" or growing.is_restoring(ctx, item)
    if not may_lose and stateful_sets.holds_pods_back(live, applied):
        return Failed(api_errors.INVALID, f"{item} {policy.LOSES_REVISION}")
    added = carried.additions_of(body, applied)
    if not (cause := added and await _why_not_kept(ctx, item, added)):
        return added
    if not may_lose:
        return Failed(api_errors.INVALID, f"{item} {policy.loses_additions(cause)}")
    ctx.events.warn("FieldsLost", f"{item.ref} loses what others have added to it: {cause}")
    return {}


async def _why_not_kept(ctx: ApplyContext, item: PreparedObject, added: Json) -> str:
    if ctx.redactor.holds_secret(added):
        return "it holds a secret value, which the status must not"
    successor = replace(item, body=carried.with_additions(item.body, added))
    return str(await successors.rejection(ctx, successor) or "")


async def _applied_in_place(
    ctx: ApplyContext, item: PreparedObject, seen: Observed, live: Json
) -> tuple[Json, Json]:
    """Return the body that would be applied, and the object that would come of it."""
    body = with_live_claim_labels(writing.body_of(ctx, item), live)
    prepared = prepare(body, live, await live_fields.apply_inputs(ctx, item, seen, body, live))
    return body, merging.applied(prepared.body, prepared.live)
