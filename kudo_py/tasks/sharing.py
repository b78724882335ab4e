"""Using another Instance's object, where KUDO would have overwritten it."""

from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.observed import Observed
from kudo_py.engine.outcome import Blocked, Done, Outcome, Retry
from kudo_py.engine.sharing import why_not_shared
from kudo_py.kube import Kind
from kudo_py.tasks.scope import Site


async def share(
    site: Site, kind: Kind, ref: ObjectRef, wanted: Json, seen: Observed, refusal: Blocked
) -> Outcome:
    """Done if the object serves as it is. If not, the refusal stands, and says why."""
    blueprint = site.target.blueprint
    is_long_lived = site.run.plan in blueprint.lifecycle_plans or seen.claim.keep
    if not (blueprint.conventions.shares and is_long_lived and seen.claim.instance):
        return refusal
    live = await site.cluster.read(kind, ref.name)
    if live is None or "deletionTimestamp" in live["metadata"]:
        return Retry(f"{ref}: the old one is being deleted")
    if cause := why_not_shared(wanted, live):
        return Blocked(refusal.reason, f"{refusal.message} {cause}")
    await site.cluster.keep(kind, live)
    site.journal.drop(ref)
    site.journal.warn(
        "ObjectShared",
        f"{ref} was made by the Instance {'/'.join(seen.claim.instance)}, and is used as it is. "
        "It is now kept: delete it yourself when no Instance needs it.",
    )
    return Done()
