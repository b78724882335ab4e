"""Delete: deletes those of its objects that are the Instance's, and is done when they are gone."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from kudo_py import durations
from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.api.runs import Cause
from kudo_py.api.tasks import Task
from kudo_py.engine.base.outcome import Blocked, Done, Failed, Outcome, Waiting, worst
from kudo_py.engine.data.volumes import with_released_claim
from kudo_py.engine.objects import storage
from kudo_py.engine.objects.metadata import KEPT_KINDS, keep_annotation, ref_of
from kudo_py.engine.objects.observed import Observed
from kudo_py.engine.objects.ownership import NOT_OWNED
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.runs import shared_objects
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType
from kudo_py.kube import ApiError
from kudo_py.render import Manifest
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier import deleting, holding_pods, volume_guards
from kudo_py.tasks.applier.conflicts import why_not_writable
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.kinds import apply
from kudo_py.tasks.protocol import TaskKind, applies_nothing, preview_by_running
from kudo_py.tasks.rendering.steps import StepRendering


def check(task: Task, parsed_version: ParsedVersion) -> Iterator[str]:
    yield from apply.check(task, parsed_version)
    if "{" not in task.spec.force_after and (problem := _why_not_duration(task.spec.force_after)):
        yield f"is invalid: {problem}"


async def check_rendered(task: Task, step: StepRendering) -> str:
    return _why_not_duration(await _force_after(task, step))


async def run(task: Task, ctx: TaskContext, *, spare_kept: bool = False) -> Outcome:
    force_after = await _force_after(task, ctx.step)
    if problem := _why_not_duration(force_after):
        return Failed("TaskRenderingError", f'Task "{task.name}": {problem}', final=True)
    render = partial(ctx.step.objects_to_delete, task.spec.resources or ())
    outcome = await remove(ctx, render, spare_kept=spare_kept)
    if isinstance(outcome, Waiting) and (patience := durations.parse_duration(force_after)):
        notices = await holding_pods.force_unreachable(ctx, ctx.progress.awaiting, patience)
        return worst([*map(Waiting, notices), outcome])
    return outcome


async def _force_after(task: Task, step: StepRendering) -> str:
    is_set = task.kind == KIND.name and task.spec.force_after
    return str((await step.render_spec(task))["forceAfter"]).strip() if is_set else ""


def _why_not_duration(text: str) -> str:
    if text and not durations.parse_duration(text):
        return f"the `forceAfter` {shown(text)} {durations.not_a_duration(text)}"
    return ""


async def remove(
    ctx: TaskContext, render: Callable[[], Awaitable[list[Manifest]]], *, spare_kept: bool
) -> Outcome:
    """Delete the objects and wait until they are gone. `spare_kept` leaves the kept ones."""
    if not ctx.progress.issued:
        manifests = await render()
        for ref in (ref_of(each.body) for each in manifests):
            entry = ctx.state.inventory.get(ref.key)
            if refusal := shared_objects.why_not_deleted(ctx.state.status, ctx.run, ref, entry):
                return refusal
        if not isinstance(outcome := await _delete_with_finalizers(ctx, manifests), Done):
            return outcome
        is_flushed = False
        for manifest in manifests[ctx.progress.handled :]:
            ref, awaiting = ref_of(manifest.body), ctx.progress.awaiting
            cluster = ctx.cluster.within(ref.namespace)
            try:
                kind = await cluster.kind_in_any_version(ref)
                seen = await cluster.get_uncached(kind, ref.name) if kind else None
                if kind is None or seen is None:
                    _record_deleted(ctx, ref)
                    _release(ctx, ref, "")
                elif await _may_delete(ctx, manifest.body, seen, spare_kept):
                    if blocked := volume_guards.why_not_disturbed(ctx, ref):
                        return blocked
                    if _release(ctx, ref, seen.uid) or not is_flushed:
                        await ctx.begin_changes()
                        await ctx.store.flush()
                        is_flushed = True
                    await deleting.delete_object(
                        cluster, kind, ref.name, seen, "Foreground", resend=True
                    )
                    _record_deleted(ctx, ref, uid=seen.uid)
                    awaiting = (*awaiting, ref)
            except ApiError as error:
                # What it may not touch, it cannot have made.
                entry = ctx.state.inventory.get(ref.key)
                if not error.forbidden or (entry and entry.uid):
                    return api_errors.outcome_for(error, f'{ref} (template "{manifest.template}")')
            ctx.advance(handled=ctx.progress.handled + 1, awaiting=awaiting)
        ctx.advance(issued=True)

    states = {ref: await _deletion_outcome(ctx, ref) for ref in ctx.progress.awaiting}
    ctx.advance(awaiting=tuple(ref for ref, state in states.items() if state != Done()))
    await holding_pods.delete_finished(ctx, ctx.progress.awaiting)
    return worst(list(states.values()))


async def _delete_with_finalizers(ctx: TaskContext, manifests: list[Manifest]) -> Outcome:
    """Keep a workload until the objects that it may finalize have gone."""
    listed = (ctx.state.inventory.get(ref_of(each.body).key) for each in manifests)
    entries = [
        each for each in listed if each and not volume_guards.why_not_disturbed(ctx, each.ref)
    ]
    if ctx.run.cause is not Cause.DELETION:  # A claim that went unreleased would count as lost.
        entries = [each for each in entries if each.key[:2] != storage.CLAIM]
    if await deleting.needs_ordered_deletion(ctx.cluster, entries, if_unknown=True):
        await ctx.begin_changes()
        await ctx.store.flush()
        return await deleting.delete_first(ctx.cluster, entries)
    return Done()


async def _may_delete(ctx: TaskContext, body: Json, seen: Observed, spare_kept: bool) -> bool:
    ref = ref_of(body)
    if blocker := volume_guards.why_not_ours(ctx, ref, seen) or await why_not_writable(
        ctx, ref, seen
    ):
        if isinstance(blocker, Blocked):
            ctx.events.warn(NOT_OWNED, f"{ref} was not deleted: it is not this Instance's.")
        _record_deleted(ctx, ref)
        return False
    entry = ctx.state.inventory.get(ref.key)
    kept = entry.keep if entry else ref.kind in KEPT_KINDS
    # A package may delete what it keeps itself, but not what a person has marked.
    marked = seen.ownership.keep and keep_annotation(body) != "true"
    if marked or (spare_kept and (kept or seen.ownership.keep)):
        ctx.events.warn(
            "ObjectKept", f"{ref} is kept, so it was not deleted. Only you can do that."
        )
        return False
    return True


async def _deletion_outcome(ctx: TaskContext, ref: ObjectRef) -> Outcome:
    kind = await ctx.cluster.kind_in_any_version(ref)
    seen = await ctx.cluster.within(ref.namespace).get_cached(kind, ref.name) if kind else None
    # One that is not being deleted is a new one, such as a StatefulSet's pod.
    if seen and not seen.gone and seen.held_by is not None:
        return Waiting(f"{ref}: {seen.deletion_message}")
    return Done()


def _release(ctx: TaskContext, ref: ObjectRef, uid: str) -> bool:
    """Record that a claim goes on purpose; return whether the object is a claim."""
    if is_claim := ref.key[:2] == storage.CLAIM:
        ctx.state.update(with_released_claim, ref.qualified_name, uid)
    return is_claim


def _record_deleted(ctx: TaskContext, ref: ObjectRef, **changes: str) -> None:
    """Record an object as deleted.

    Only a new spec can make an object unnecessary. Otherwise it must be back after a restore.
    """
    if entry := ctx.state.inventory.get(ref.key):
        optional = entry.optional or ctx.run.cause.lifecycle
        ctx.state.record_object(entry.replace(deleted=True, optional=optional, **changes))


KIND = TaskKind(
    name="Delete",
    fields={"resources": FieldType.MANIFESTS, "forceAfter": FieldType.JINJA},
    example={"resources": ["config.yaml"]},
    deletes=True,
    check=check,
    check_rendered=check_rendered,
    applies=applies_nothing,
    has_effects=True,
    begins_changes_itself=True,
    run=run,
    preview=preview_by_running,
)
