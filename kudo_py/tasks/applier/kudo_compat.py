"""The applier's rules for KUDO's packages, whose Instances may share an object."""

from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.base.outcome import Blocked, Done, Outcome, Retry
from kudo_py.engine.kudo_compat.sharing import why_not_shared
from kudo_py.engine.objects.observed import Observed
from kudo_py.kube import Kind
from kudo_py.tasks.applier.prepared_object import PreparedObject
from kudo_py.tasks.context import ApplyContext


async def share(
    ctx: ApplyContext, kind: Kind, ref: ObjectRef, wanted: Json, seen: Observed, refusal: Blocked
) -> Outcome:
    """Use another Instance's object, where KUDO would have overwritten it.

    It is done if the object serves as it is. If not, the refusal stands, and says why.
    """
    parsed_version = ctx.target.parsed_version
    is_long_lived = ctx.run.plan in parsed_version.lifecycle_plans or seen.ownership.keep
    if not (parsed_version.conventions.shares and is_long_lived and seen.ownership.instance):
        return refusal
    live = await ctx.cluster.read(kind, ref.name)
    if live is None or "deletionTimestamp" in live["metadata"]:
        return Retry(f"{ref}: the old one is being deleted")
    if cause := why_not_shared(wanted, live):
        return Blocked(refusal.reason, f"{refusal.message} {cause}")
    await ctx.cluster.mark_kept(kind, live)
    ctx.state.forget_object(ref)
    ctx.events.warn(
        "ObjectShared",
        f"{ref} was made by the Instance {'/'.join(seen.ownership.instance)}, and is used as it "
        "is. It is now kept: delete it yourself when no Instance needs it.",
    )
    return Done()


def must_be_kept(ctx: ApplyContext, obj: PreparedObject, seen: Observed) -> bool:
    """Return whether a KUDO package has found it at cluster scope, where others may rely on it."""
    entry = ctx.state.inventory.get(obj.ref.key)
    is_own = (entry is not None and entry.uid == seen.uid) or seen.run == ctx.run.uid
    is_found = not is_own or seen.written_by_kudo
    return ctx.target.parsed_version.conventions.shares and obj.entry.cluster_scoped and is_found
