"""Prepares a rendered object for applying: its kind, its owner and its inventory entry."""

from dataclasses import dataclass

from kudo_py.api.base import Json, Metadata
from kudo_py.api.inventory import InventoryEntry, Origin
from kudo_py.api.progress import ObjectRef
from kudo_py.engine.base.canonical import same
from kudo_py.engine.base.outcome import Failed, Retry, Waiting
from kudo_py.engine.base.trees import dig
from kudo_py.engine.kudo_compat.dependencies_hash import mounts_hash_of
from kudo_py.engine.objects import metadata, namespaces, storage
from kudo_py.engine.objects.health import runs_once
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.objects.ownership import FOREGROUND_DELETION, is_ownerless, owner_reference
from kudo_py.engine.runs import shared_objects
from kudo_py.errors import suggest
from kudo_py.kube import ApiError, Kind
from kudo_py.kube.kinds import CRD
from kudo_py.render import Manifest
from kudo_py.tasks.applier import other_namespaces
from kudo_py.tasks.applier.config_hashes import recorded_hash, with_hash
from kudo_py.tasks.context import TaskContext


@dataclass(frozen=True)
class PreparedObject:
    """A rendered object that is ready to apply, with the inventory entry that will record it."""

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


async def prepare_object(
    ctx: TaskContext,
    manifest: Manifest,
    siblings: list[Manifest],
    *,
    controlled: bool,
    repeatable: bool,
) -> PreparedObject | Failed | Retry | Waiting:
    """Prepare a manifest for `apply_object`. It writes nothing.

    `siblings` are the task's other objects. `controlled` makes the Instance its controller, and not
    only an owner. `repeatable` is false if rendering it again would not give the same object.
    """
    body, ref = manifest.body, ref_of(manifest.body)
    subject = _subject(ref, manifest.template)
    try:
        kind = await ctx.cluster.kind_of(ref)
        if kind is None:
            return await _kind_not_served(ctx, ref, subject)
        if not kind.namespaced:  # Its CRD may be newer than the rendering.
            ref = ref.replace(namespace="")
        body = await with_hash(ctx, body, siblings)
    except ApiError as error:
        if not error.invalid:
            raise
        return Failed("ResourceValidationError", f"{subject}: {error}")
    earlier = ctx.state.inventory.get(ref.key)
    if refusal := shared_objects.why_not_applied(ctx.state.status, ctx.run, earlier):
        return refusal
    is_new = not (earlier and earlier.uid)
    if is_new and (problem := await _why_not_moved(ctx, ref, body, siblings)):
        return Failed("ResourceValidationError", problem)
    is_overruled = namespaces.requested(body, ctx.state.metadata.namespace) != ref.namespace
    if problem := metadata.why_misannotated(body):
        return Failed("TaskEnhancementError", f"{subject}: {problem}")
    was_kept = earlier is not None and earlier.keep and not earlier.deleted
    one_off = runs_once(body)
    if one_off and earlier and _is_of_another_item(earlier, ctx.step.origin):
        advice = "A run creates it once, so put the item in its name."
        return Failed("TaskBuildError", f"{subject} is made for two items. {advice}", final=True)
    lifecycle = ctx.run.cause.lifecycle
    long_lived = lifecycle or (earlier is not None and not earlier.optional)
    requested = not lifecycle and (one_off or earlier is None or earlier.requested)
    is_random = manifest.template in ctx.target.parsed_version.unrepeatable_templates
    entry = InventoryEntry(
        **dict(ref),
        run=ctx.run.number,
        cluster_scoped=not kind.namespaced,
        as_rendered=kind.namespaced and not is_overruled,
        keep=metadata.is_kept(body, was_kept=was_kept),
        one_off=one_off,
        optional=one_off or not long_lived,
        hash=recorded_hash(ctx, body),
        origin=earlier.origin if earlier else None,
        pending=ctx.step.origin.replace(
            mounts=mounts_hash_of(body), unrepeatable=is_random or not repeatable
        ),
        fresh=earlier is not None and earlier.fresh,
        requested=requested,
        plan_run=ctx.run.plan_run if one_off and requested else "",
    )
    owner = owner_for(ctx.state.metadata, entry, controlled=controlled)
    return PreparedObject(manifest.template, kind, ref, body, entry, owner)


def owner_for(instance: Metadata, entry: InventoryEntry, *, controlled: bool) -> Json | None:
    """Return the owner reference that the object gets, if any."""
    # During a foreground deletion the garbage collector would take a cleanup's objects at once.
    if is_ownerless(entry) or entry.keep or FOREGROUND_DELETION in instance.finalizers:
        return None
    return owner_reference(instance, controller=controlled)


async def _why_not_moved(
    ctx: TaskContext, ref: ObjectRef, body: Json, siblings: list[Manifest]
) -> str:
    def is_dropped(entry: InventoryEntry) -> bool:
        return all(ref_of(each.body).key != entry.key for each in siblings)

    namesakes = (each for each in ctx.state.inventory.values() if each.name == ref.name)
    if problem := namespaces.why_not_moved(ref, filter(is_dropped, namesakes), ctx.run.number):
        return problem
    if ref.key[:2] != storage.STATEFUL_SET:
        return ""
    in_use = (*ctx.state.inventory, *(ref_of(each.body).key for each in siblings))
    if ref.replace(namespace="").key in in_use:  # The claims at home are that one's.
        return ""
    return await other_namespaces.why_claims_are_left(ctx.cluster, ctx.state.metadata, body)


def _is_of_another_item(entry: InventoryEntry, here: Origin) -> bool:
    there = entry.pending
    if there is None or entry.deleted:
        return False
    same_step = (there.run, there.phase, there.step) == (here.run, here.phase, here.step)
    return same_step and not same(there.item, here.item)


async def _kind_not_served(ctx: TaskContext, ref: ObjectRef, subject: str) -> Failed | Retry:
    group = ref.key[0]
    if any(
        entry.kind == CRD.name
        and entry.run == ctx.run.number
        and entry.name.partition(".")[2] == group
        for entry in ctx.state.inventory.values()
    ) or any(
        each.body["kind"] == CRD.name and dig(each.body, ("spec", "group")) == group
        for each in await ctx.render_nearby()
    ):
        return Retry(f"{subject}: {ref.api_version} does not serve {ref.kind} yet.")
    if elsewhere := await ctx.cluster.kind_in_any_version(ref):
        advice = f"Use apiVersion {elsewhere.api_version}."
    elif kinds := ctx.cluster.kinds_in(ref.api_version):
        advice = suggest(ref.kind, kinds)
    else:
        advice = "Check the apiVersion, or install its CRD and run the plan again."
    message = f"{subject}: the cluster serves no {ref.kind} in {ref.api_version}. {advice}"
    return Failed("ResourceValidationError", message)
