"""Helm: does one part of what `helm install`, `upgrade`, `uninstall` or `test` would."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from kudo_py.api.progress import ObjectRef, TaskProgress
from kudo_py.api.tasks import Task
from kudo_py.engine.base.outcome import Blocked, Done, Failed, Outcome
from kudo_py.engine.base.trees import dig
from kudo_py.engine.charts import helm_hooks
from kudo_py.engine.objects.health import runs_once
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType
from kudo_py.errors import suggest
from kudo_py.render import Manifest, RenderError
from kudo_py.tasks.applier import other_namespaces
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.effects import Effect
from kudo_py.tasks.kinds import apply, delete
from kudo_py.tasks.protocol import Previewer, TaskKind
from kudo_py.tasks.rendering.steps import StepRendering

_DELETION_PARTS = (helm_hooks.PRE_DELETE, helm_hooks.DELETE, helm_hooks.POST_DELETE)


def check(task: Task, parsed_version: ParsedVersion) -> Iterator[str]:
    if not parsed_version.spec.chart:
        yield "needs a chart. Name its folder or archive as `chart` in operator.yaml."
    elif parsed_version.conventions.values_are_text:
        yield "needs typed values. Set `templateEngine: jinja`."
    if (part := task.spec.part) not in helm_hooks.PARTS:
        problem = f'names the unknown part "{part}"' if part else "has no `part`"
        yield f"{problem}. {suggest(part, helm_hooks.PARTS)}"


async def applies(task: Task, step: StepRendering) -> list[Manifest]:
    return await step.chart(task.spec.part)


async def preview(task: Task, ctx: TaskContext, previewer: Previewer) -> list[Effect]:
    """Show the part's objects, without the CRDs that the cluster has from elsewhere."""
    manifests = await applies(task, ctx.step)
    if task.spec.part == helm_hooks.CRDS:
        manifests = [each for each in manifests if not await _is_foreign_crd(ctx, each)]
    return await previewer.preview_objects(ctx, manifests)


async def run(task: Task, ctx: TaskContext) -> Outcome:
    part = task.spec.part
    if part in _DELETION_PARTS and await _was_never_released(ctx):
        return Done()
    if part == helm_hooks.RESOURCES:
        return await apply.converge(ctx, partial(applies, task, ctx.step))
    if part == helm_hooks.DELETE:
        return await delete.remove(ctx, partial(_resources_to_delete, ctx.step), spare_kept=True)
    # Before the first CRD or hook, which would be of no use without the rest.
    if part in (helm_hooks.CRDS, "pre-install", "pre-upgrade") and (
        blocked := other_namespaces.blocker(ctx.cluster, await ctx.step.chart(helm_hooks.RESOURCES))
    ):
        return blocked
    manifests = await applies(task, ctx.step)
    if part == helm_hooks.CRDS:
        return await _apply_crds(ctx, manifests)
    return await _run_hooks(ctx, manifests)


async def _was_never_released(ctx: TaskContext) -> bool:
    """Return whether the chart could never be installed, which must not block the deletion."""
    if ctx.state.status.completed:
        return False
    try:
        return (
            other_namespaces.blocker(ctx.cluster, await ctx.step.chart(helm_hooks.RESOURCES))
            is not None
        )
    except RenderError:
        return True


async def _resources_to_delete(step: StepRendering) -> list[Manifest]:
    """Return the chart's objects if a `post-delete` hook must wait until they are gone.

    Without such a hook, they are deleted with the rest of the Instance.
    """
    is_awaited = await step.chart(helm_hooks.POST_DELETE)
    return (await step.chart(helm_hooks.RESOURCES))[::-1] if is_awaited else []


async def _apply_crds(ctx: TaskContext, crds: list[Manifest]) -> Outcome:
    """Apply the chart's CRDs. One that the cluster has from elsewhere is used as it is."""
    for crd in crds[ctx.progress.handled :]:
        if ctx.progress.issued or not await _is_foreign_crd(ctx, crd):
            outcome = await _converge_one(ctx, crd)
            if not isinstance(outcome, Done | Blocked):  # Blocked: another was a moment quicker.
                return outcome
        _advance_to_next(ctx)
    return Done()


async def _is_foreign_crd(ctx: TaskContext, crd: Manifest) -> bool:
    """Return whether the cluster has the CRD from elsewhere.

    It asks discovery, since reading a CRD takes rights that an Instance need not have.
    """
    entry = ctx.state.inventory.get(ref_of(crd.body).key)
    if entry and (entry.uid or entry.run == ctx.run.number):
        return False
    match crd.body.get("spec"):
        case {"group": str(group), "versions": [{"name": str(version)}, *_]} as spec:
            kind = str(dig(spec, ("names", "kind")))
            defined = ObjectRef(api_version=f"{group}/{version}", kind=kind, name="")
            return await ctx.cluster.is_served(defined)
    return False


async def _run_hooks(ctx: TaskContext, hooks: list[Manifest]) -> Outcome:
    """Run the hooks one at a time. Each stays until the last has succeeded, which may need it."""
    for hook in hooks[ctx.progress.handled :]:
        if not ctx.progress.issued and _must_be_replaced(ctx, hook):
            await _delete_hooks(ctx, [hook], cascade="Foreground")
        outcome = await _converge_one(ctx, hook)
        if ctx.progress.issued and not (
            isinstance(outcome, Done) or helm_hooks.is_awaited(hook.body)
        ):
            outcome = _leave_unready(ctx, hook)
        if isinstance(outcome, Failed):
            await _delete_hooks(
                ctx, _with_policy(helm_hooks.SUCCEEDED, hooks[: ctx.progress.handled])
            )
            # One that is recorded as deleted counts as done, should a crash lose the failure.
            await _delete_hooks(ctx, _with_policy(helm_hooks.FAILED, [hook]), record=False)
        if not isinstance(outcome, Done):
            return outcome
        _advance_to_next(ctx)
    await _delete_hooks(ctx, _with_policy(helm_hooks.SUCCEEDED, hooks))
    return Done()


def _leave_unready(ctx: TaskContext, hook: Manifest) -> Done:
    """Mark a hook as optional. It is not part of the release, so `Ready` does not wait for it."""
    ctx.state.record_object(ctx.state.inventory[ref_of(hook.body).key].replace(optional=True))
    return Done()


def _with_policy(policy: str, hooks: list[Manifest]) -> list[Manifest]:
    return [each for each in reversed(hooks) if policy in helm_hooks.delete_policy(each.body)]


def _must_be_replaced(ctx: TaskContext, hook: Manifest) -> bool:
    """Return whether an earlier run or step has left a hook of this name, to be deleted first."""
    entry, here = ctx.state.inventory.get(ref_of(hook.body).key), ctx.step.origin
    if entry is None or entry.deleted:
        return False
    there = entry.pending
    if there and (there.run, there.phase, there.step) == (here.run, here.phase, here.step):
        return False
    return runs_once(hook.body) or helm_hooks.BEFORE_CREATION in helm_hooks.delete_policy(hook.body)


async def _delete_hooks(
    ctx: TaskContext,
    hooks: list[Manifest],
    *,
    cascade: str = "Background",
    record: bool = True,
) -> None:
    """Delete those hooks that this Instance has created, unless they are kept."""
    entries = [ctx.state.inventory.get(ref_of(each.body).key) for each in hooks]
    to_delete = [each for each in entries if each and each.uid and not (each.keep or each.deleted)]
    if to_delete:
        await ctx.begin_changes()
        await ctx.store.flush()
    for entry in to_delete:
        kind = await ctx.cluster.kind_in_any_version(entry)
        seen = (
            await ctx.cluster.within(entry.namespace).get_cached(kind, entry.name) if kind else None
        )
        if kind and seen and seen.uid == entry.uid and not seen.gone:
            if seen.ownership.keep:
                continue
            await ctx.cluster.within(entry.namespace).delete(kind, entry.name, seen, cascade)
        if record:
            ctx.state.record_object(entry.replace(deleted=True, optional=True))


async def _converge_one(ctx: TaskContext, manifest: Manifest) -> Outcome:
    """Apply one object and wait for it.

    In the task's progress, `handled` counts the objects before it, and the rest is its own.
    """

    async def alone() -> list[Manifest]:
        return [manifest]

    def record(own: TaskProgress) -> None:
        ctx.advance(issued=own.issued or own.handled > 0, awaiting=own.awaiting)

    progress = ctx.progress.replace(handled=int(ctx.progress.issued))
    return await apply.converge(replace(ctx, progress=progress, on_progress=record), alone)


def _advance_to_next(ctx: TaskContext) -> None:
    ctx.advance(handled=ctx.progress.handled + 1, issued=False, awaiting=())


KIND = TaskKind(
    name="Helm",
    fields={"part": FieldType.CHART_PART},
    example={"part": helm_hooks.RESOURCES},
    check=check,
    applies=applies,
    has_effects=True,
    begins_changes_itself=True,
    run=run,
    preview=preview,
)
