"""Putting one rendered object into the cluster, without taking what is someone else's."""

from dataclasses import replace

from kudo_py.engine import charts
from kudo_py.engine.health import Verdict
from kudo_py.engine.observed import Observed
from kudo_py.engine.outcome import Blocked, Done, Outcome, Retry, Waiting
from kudo_py.kube import ApiError
from kudo_py.tasks import adopting, replacing, volumes
from kudo_py.tasks.placement import Placement
from kudo_py.tasks.rights import objection
from kudo_py.tasks.scope import Site
from kudo_py.tasks.sharing import share

_UNCHANGEABLE = ("field is immutable", "pod updates may not change")


async def place(site: Site, item: Placement) -> Outcome:
    """Done when the object is written; its health is another matter."""
    site = site.within(item.ref.namespace)
    cluster, name = site.cluster, item.ref.name
    seen = await cluster.seen(item.kind, name)
    instance = site.journal.metadata.namespace, site.journal.metadata.name
    if seen and not seen.gone and seen.claim.instance != instance:
        # The watches see everything. Of another's object, tell only what the Instance may read.
        try:
            seen = await cluster.inspect(item.kind, name)
        except ApiError as error:
            if not error.forbidden:
                raise
            seen = None  # So the refusal is the one that an absent object would get.
    if seen is None or seen.gone:
        if item.entry.one_off and _has_had_its_turn(site, item, seen):
            return Done()
        if blocked := await volumes.why_not_created(site, item.ref, item.body):
            return blocked
        try:
            return await replacing.create(site, _as_new(site, item))
        except ApiError as error:
            seen = await cluster.inspect(item.kind, name) if error.conflict else None
            if seen is None:
                raise
    if blocked := volumes.why_not_ours(site, item.ref, seen):
        return blocked
    if not item.entry.one_off and (blocked := volumes.why_not_disturbed(site, item.ref)):
        return blocked
    if obstacle := await objection(site, item.ref, _as_offered(site, seen)):
        if isinstance(obstacle, Blocked):
            return await share(site, item.kind, item.ref, item.body, seen, obstacle)
        return obstacle
    if _is_inherited(site, item, seen):
        item = replace(item, entry=item.entry.but(keep=True))
    if seen.held_by is not None and not (item.entry.one_off and _is_of_this_run(site, item, seen)):
        leaving = f"{item.ref}: the old one is still there: {seen.lingering}"
        return Waiting(leaving) if seen.claim.instance else Retry(leaving)
    freed = await adopting.taken_from_helm(cluster, item.kind, item.ref, seen)
    if not isinstance(freed, Observed):
        return freed
    seen = freed
    if _is_spent(site, item, seen):
        return await replacing.recreate(site, item, seen)
    item = await adopting.without_restart(site, item)
    try:
        return await replacing.update(site, item, seen)
    except ApiError as error:
        changed = any(sign in str(error) for sign in _UNCHANGEABLE)
        if not (changed and item.entry.one_off):
            raise
        if _is_of_this_run(site, item, seen):
            if (entry := site.journal.inventory.get(item.ref.key)) and entry.uid == seen.uid:
                raise
            # A controller made it, perhaps from older snippets, and stopped before recording it.
            site.journal.note(item.entry.but(uid=seen.uid))
            return Done()
    return await replacing.recreate(site, item, seen)


def _as_offered(site: Site, seen: Observed) -> Observed:
    """A cluster-scoped object follows an Instance that is restored into another namespace."""
    journal = site.journal
    if seen.claim.instance != (journal.status.restored_from, journal.metadata.name):
        return seen
    return replace(seen, claim=replace(seen.claim, adoptable=True))


def _as_new(site: Site, item: Placement) -> Placement:
    """Only what a spec has itself created is removed by its rollback; nothing adopted is."""
    is_fresh = site.run.cause.lifecycle and item.entry.pending and not item.entry.origin
    return replace(item, entry=item.entry.but(fresh=True)) if is_fresh else item


def _is_inherited(site: Site, item: Placement, seen: Observed) -> bool:
    """Whether a KUDO package has found it at cluster scope, where others may rely on it."""
    entry = site.journal.inventory.get(item.ref.key)
    is_own = (entry is not None and entry.uid == seen.uid) or seen.run == site.run.uid
    is_found = not is_own or seen.written_by_kudo
    return site.target.blueprint.conventions.shares and item.entry.cluster_scoped and is_found


def _is_of_this_run(site: Site, item: Placement, seen: Observed) -> bool:
    entry = site.journal.inventory.get(item.ref.key)
    if entry and entry.uid == seen.uid:
        return entry.run == site.run.number and not entry.deleted
    return seen.run == site.run.uid  # A crash came between creating it and recording that.


def _has_had_its_turn(site: Site, item: Placement, gone: Observed | None) -> bool:
    entry = site.journal.inventory.get(item.ref.key)
    if entry and entry.uid and entry.run == site.run.number and not entry.deleted:
        return True
    # A user chooses a request's uid, so an earlier Instance of this name may have had it too.
    is_own = gone and gone.claim.owner_uid in ("", site.journal.metadata.uid)
    if gone and is_own and _is_of_this_run(site, item, gone):
        site.journal.note(item.entry.but(uid=gone.uid))
        return True
    return False


def _is_spent(site: Site, item: Placement, seen: Observed) -> bool:
    """Whether it is an earlier run's Job or Pod, which only a new one can do again."""
    if _is_of_this_run(site, item, seen):
        return False
    entry = site.journal.inventory.get(item.ref.key)
    is_written_off = entry is not None and entry.deleted and entry.uid == seen.uid
    blueprint = site.target.blueprint
    # An upgrade of a chart runs its hooks again, and leaves its other Jobs be.
    is_per_run = blueprint.conventions.runs_own_jobs and not charts.is_plain_object(
        blueprint, item.template, item.body
    )
    if item.entry.one_off and (is_per_run or is_written_off):
        return True
    return seen.finished and seen.health.verdict is Verdict.FAILED
