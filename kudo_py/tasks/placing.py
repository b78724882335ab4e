"""Putting one rendered object into the cluster, without taking what is someone else's."""

from dataclasses import dataclass, replace
from functools import reduce

from kudo_py.api import marks
from kudo_py.api.base import Json, Metadata
from kudo_py.api.inventory import InventoryEntry, Origin
from kudo_py.api.progress import ObjectRef
from kudo_py.engine import charts, stamping
from kudo_py.engine.canonical import same
from kudo_py.engine.dependencies import mounts_hash_of
from kudo_py.engine.health import Verdict, runs_once
from kudo_py.engine.observed import Observed
from kudo_py.engine.outcome import Blocked, Done, Failed, Outcome, Retry, Waiting
from kudo_py.engine.ownership import FOREGROUND_DELETION, is_ownerless, owner_reference
from kudo_py.engine.trees import dig, merged
from kudo_py.engine.unknown_fields import unknown_fields, without_field
from kudo_py.errors import KudoError, listing, suggest
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.kinds import CRD
from kudo_py.render import Manifest
from kudo_py.tasks import volumes
from kudo_py.tasks.hashing import recorded_hash, with_hash
from kudo_py.tasks.rendering import ref_of
from kudo_py.tasks.rights import objection
from kudo_py.tasks.scope import Scope, Site
from kudo_py.tasks.sharing import share

# With this an apply creates an absent object and gets 409 for a present one, which saves a GET.
_ONLY_CREATE = {"resourceVersion": "1"}
_UNCHANGEABLE = ("field is immutable", "pod updates may not change")


@dataclass(frozen=True)
class Placement:
    template: str
    kind: Kind
    ref: ObjectRef
    body: Json
    entry: InventoryEntry
    owner: Json | None
    """The reference by which the garbage collector will delete it with the Instance."""

    def __str__(self) -> str:
        return _subject(self.ref, self.template)


def _subject(ref: ObjectRef, template: str) -> str:
    return f'{ref} (template "{template}")' if template else str(ref)


async def placement_of(
    scope: Scope,
    manifest: Manifest,
    siblings: list[Manifest],
    *,
    controlled: bool,
    repeatable: bool,
) -> Placement | Failed | Retry:
    body, ref = manifest.body, ref_of(manifest.body)
    subject = _subject(ref, manifest.template)
    try:
        kind = await scope.cluster.kind_of(ref)
        if kind is None:
            return await _unserved(scope, ref, subject)
        body = await with_hash(scope, body, siblings)
    except ApiError as error:
        if not error.invalid:
            raise
        return Failed("ResourceValidationError", f"{subject}: {error}")
    earlier = scope.journal.inventory.get(ref.key)
    was_kept = earlier is not None and earlier.keep and not earlier.deleted
    try:
        keep = stamping.is_kept(body, was_kept=was_kept)
    except KudoError as error:
        return Failed("TaskEnhancementError", f"{subject}: {error}")
    one_off = runs_once(body)
    if one_off and earlier and _is_of_another_item(earlier, scope.step.origin):
        advice = "A run creates it once, so put the item in its name."
        return Failed("TaskBuildError", f"{subject} is made for two items. {advice}", final=True)
    lifecycle = scope.run.cause.lifecycle
    long_lived = lifecycle or (earlier is not None and not earlier.optional)
    requested = not lifecycle and (one_off or earlier is None or earlier.requested)
    by_chance = manifest.template in scope.target.blueprint.unrepeatable_templates
    entry = InventoryEntry(
        **dict(ref),
        run=scope.run.number,
        cluster_scoped=not kind.namespaced,
        keep=keep,
        one_off=one_off,
        optional=one_off or not long_lived,
        hash=recorded_hash(scope, body),
        origin=earlier.origin if earlier else None,
        pending=scope.step.origin.but(
            mounts=mounts_hash_of(body), unrepeatable=by_chance or not repeatable
        ),
        fresh=earlier is not None and earlier.fresh,
        requested=requested,
        plan_run=scope.run.plan_run if one_off and requested else "",
    )
    owner = owner_for(scope.journal.metadata, entry, controlled=controlled)
    return Placement(manifest.template, kind, ref, body, entry, owner)


def owner_for(instance: Metadata, entry: InventoryEntry, *, controlled: bool) -> Json | None:
    # During a foreground deletion the garbage collector would take a cleanup's objects at once.
    if is_ownerless(entry) or entry.keep or FOREGROUND_DELETION in instance.finalizers:
        return None
    return owner_reference(instance, controller=controlled)


def _is_of_another_item(entry: InventoryEntry, here: Origin) -> bool:
    there = entry.pending
    if there is None or entry.deleted:
        return False
    same_step = (there.run, there.phase, there.step) == (here.run, here.phase, here.step)
    return same_step and not same(there.item, here.item)


async def place(site: Site, item: Placement) -> Outcome:
    """Done when the object is written; its health is another matter."""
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
            return await _write(site, _as_new(site, item), _ONLY_CREATE)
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
        leaving = f"{item.ref}: the old one is being deleted"
        return Waiting(leaving) if seen.claim.instance else Retry(leaving)
    if _is_spent(site, item, seen):
        return await _replace(site, item, seen)
    if seen.written_by_kudo:
        await cluster.inherit_fields(item.kind, name)
        seen = await cluster.seen(item.kind, name) or seen
    # Between two owners the object must not change hands unseen.
    guard = {"resourceVersion": str(seen.version)} if seen.claim.instance != instance else {}
    try:
        return await _write(site, item, {"uid": seen.uid, **guard}, keep=seen.claim.keep)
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
    return await _replace(site, item, seen)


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


async def _replace(site: Site, item: Placement, seen: Observed) -> Outcome:
    # In the foreground, so that the old pods are gone before the new ones start.
    await site.cluster.delete(item.kind, item.ref.name, seen, "Foreground")
    after = await site.cluster.seen(item.kind, item.ref.name)
    if after is None or after.gone:
        return await _write(site, item, _ONLY_CREATE)
    return Waiting(f"{item.ref}: the old one is being deleted")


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
    fields = "" if item.entry.optional else written.authorship.fields
    site.journal.note(item.entry.but(uid=written.uid, keep=item.entry.keep or keep, fields=fields))
    return Done()


async def _apply(site: Site, item: Placement, body: Json) -> Observed:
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


async def _unserved(scope: Scope, ref: ObjectRef, subject: str) -> Failed | Retry:
    group = ref.key[0]
    if any(
        entry.kind == CRD.name
        and entry.run == scope.run.number
        and entry.name.partition(".")[2] == group
        for entry in scope.journal.inventory.values()
    ) or any(
        each.body["kind"] == CRD.name and dig(each.body, ("spec", "group")) == group
        for each in await scope.render_nearby()
    ):
        return Retry(f"{subject}: {ref.api_version} does not serve {ref.kind} yet.")
    if elsewhere := await scope.cluster.locate(ref):
        advice = f"Use apiVersion {elsewhere.api_version}."
    elif kinds := scope.cluster.kinds_in(ref.api_version):
        advice = suggest(ref.kind, kinds)
    else:
        advice = "Check the apiVersion, or install its CRD and run the plan again."
    message = f"{subject}: the cluster serves no {ref.kind} in {ref.api_version}. {advice}"
    return Failed("ResourceValidationError", message)
