"""Decides whether a run may change an object that already exists, by who owns it."""

from kudo_py.api import well_known
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.base.outcome import Blocked, Waiting
from kudo_py.engine.objects.observed import Observed
from kudo_py.engine.objects.ownership import NOT_OWNED, Relation, relation_to
from kudo_py.tasks.context import ApplyContext


async def why_not_writable(
    ctx: ApplyContext, ref: ObjectRef, seen: Observed
) -> Blocked | Waiting | None:
    """Return why the Instance may not change the object, or None if it owns or adopts it."""
    claim, entry = seen.ownership, ctx.state.inventory.get(ref.key)
    recorded = entry is not None and entry.uid == seen.uid
    relation = relation_to(claim, ctx.state.metadata, in_inventory=recorded)
    if relation is Relation.OURS:
        return None
    if relation is Relation.DELETED_INSTANCE:
        return Waiting(f"{ref}: it is going away with an earlier Instance of this name")

    adopt = f'To hand it over, annotate it with {well_known.ADOPT}="true"; or else delete it.'
    if claim.instance is None:
        if claim.adoptable or ctx.target.parsed_version.conventions.adopts:
            return None
        return Blocked(NOT_OWNED, f"{ref} exists, and this Instance did not create it. {adopt}")
    other = "/".join(claim.instance)
    taken = f"{ref} belongs to the Instance {other}. Give it a name that holds the Instance's own."
    if claim.instance[0] != ctx.state.metadata.namespace and not claim.adoptable:
        # The message must not tell whether another tenant's Instance still exists.
        if_gone = f'If that Instance is gone, you can annotate it with {well_known.ADOPT}="true".'
        return Blocked(NOT_OWNED, f"{taken} {if_gone}")
    if await ctx.cluster.has_instance(*claim.instance):
        return Blocked(NOT_OWNED, taken)
    if claim.adoptable:
        return None
    return Blocked(NOT_OWNED, f"{ref} was left by the deleted Instance {other}. {adopt}")
