"""Helm: does one part of what `helm install`, `upgrade`, `uninstall` or `test` would."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from kudo_py.api.operator_version import Task
from kudo_py.api.progress import ObjectRef, TaskProgress
from kudo_py.engine import charts
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.health import runs_once
from kudo_py.engine.outcome import Blocked, Done, Failed, Outcome
from kudo_py.engine.stamping import ref_of
from kudo_py.engine.trees import dig
from kudo_py.errors import suggest
from kudo_py.render import Manifest, RenderError
from kudo_py.tasks import apply, delete, reach
from kudo_py.tasks.rendering import StepRendering
from kudo_py.tasks.scope import Scope

_OF_DELETION = (charts.PRE_DELETE, charts.DELETE, charts.POST_DELETE)


def check(task: Task, blueprint: Blueprint) -> Iterator[str]:
    if not blueprint.spec.chart:
        yield "needs a chart. Name its folder or archive as `chart` in operator.yaml."
    elif blueprint.conventions.values_are_text:
        yield "needs typed values. Set `templateEngine: jinja`."
    if (part := task.spec.part) not in charts.PARTS:
        problem = f'names the unknown part "{part}"' if part else "has no `part`"
        yield f"{problem}. {suggest(part, charts.PARTS)}"


async def applies(task: Task, step: StepRendering) -> list[Manifest]:
    return await step.chart(task.spec.part)


async def writes(task: Task, scope: Scope) -> list[Manifest]:
    """What it applies to this cluster, for one who does not run it."""
    manifests = await applies(task, scope.step)
    if task.spec.part != charts.CRDS:
        return manifests
    return [each for each in manifests if not await _is_anothers_crd(scope, each)]


async def run(task: Task, scope: Scope) -> Outcome:
    part = task.spec.part
    if part in _OF_DELETION and await _was_never_released(scope):
        return Done()
    if part == charts.RESOURCES:
        return await apply.converge(scope, partial(applies, task, scope.step))
    if part == charts.DELETE:
        return await delete.remove(scope, partial(_in_the_way, scope.step), spare_kept=True)
    # Before the first CRD or hook, which would be of no use without the rest.
    if part in (charts.CRDS, "pre-install", "pre-upgrade") and (
        blocked := reach.blocker(scope.cluster, await scope.step.chart(charts.RESOURCES))
    ):
        return blocked
    manifests = await applies(task, scope.step)
    if part == charts.CRDS:
        return await _define(scope, manifests)
    return await _run_hooks(scope, manifests)


async def _was_never_released(scope: Scope) -> bool:
    """The values that kept an Instance from being installed must not keep it from going."""
    if scope.journal.status.completed:
        return False
    try:
        return reach.blocker(scope.cluster, await scope.step.chart(charts.RESOURCES)) is not None
    except RenderError:
        return True


async def _in_the_way(step: StepRendering) -> list[Manifest]:
    """With no hook to run after them, the objects can go with the rest of the Instance."""
    is_awaited = await step.chart(charts.POST_DELETE)
    return (await step.chart(charts.RESOURCES))[::-1] if is_awaited else []


async def _define(scope: Scope, crds: list[Manifest]) -> Outcome:
    """A CRD that the cluster has from elsewhere is used as it is."""
    for crd in crds[scope.progress.handled :]:
        if scope.progress.issued or not await _is_anothers_crd(scope, crd):
            outcome = await _converge(scope, crd)
            if not isinstance(outcome, Done | Blocked):  # Blocked: another was a moment quicker.
                return outcome
        _next(scope)
    return Done()


async def _is_anothers_crd(scope: Scope, crd: Manifest) -> bool:
    """Told without reading it, which takes rights that an Instance need not have."""
    entry = scope.journal.inventory.get(ref_of(crd.body).key)
    if entry and (entry.uid or entry.run == scope.run.number):
        return False
    match crd.body.get("spec"):
        case {"group": str(group), "versions": [{"name": str(version)}, *_]} as spec:
            kind = str(dig(spec, ("names", "kind")))
            defined = ObjectRef(api_version=f"{group}/{version}", kind=kind, name="")
            return await scope.cluster.is_served(defined)
    return False


async def _run_hooks(scope: Scope, hooks: list[Manifest]) -> Outcome:
    """One at a time. One that has succeeded stays until the last has, as that may need it."""
    for hook in hooks[scope.progress.handled :]:
        if not scope.progress.issued and _must_make_way(scope, hook):
            await _discard(scope, [hook], cascade="Foreground")
        outcome = await _converge(scope, hook)
        if scope.progress.issued and not (
            isinstance(outcome, Done) or charts.is_awaited(hook.body)
        ):
            outcome = _leave_unready(scope, hook)
        if isinstance(outcome, Failed):
            await _discard(scope, _with(charts.SUCCEEDED, hooks[: scope.progress.handled]))
            # One that is written off counts as done, should a crash lose the failure.
            await _discard(scope, _with(charts.FAILED, [hook]), write_off=False)
        if not isinstance(outcome, Done):
            return outcome
        _next(scope)
    await _discard(scope, _with(charts.SUCCEEDED, hooks))
    return Done()


def _leave_unready(scope: Scope, hook: Manifest) -> Done:
    """As a hook is no part of a release, `Ready` does not wait for it either."""
    scope.journal.note(scope.journal.inventory[ref_of(hook.body).key].but(optional=True))
    return Done()


def _with(policy: str, hooks: list[Manifest]) -> list[Manifest]:
    return [each for each in reversed(hooks) if policy in charts.delete_policy(each.body)]


def _must_make_way(scope: Scope, hook: Manifest) -> bool:
    """Whether an earlier run or step has left one of its name, which is to be replaced."""
    entry, here = scope.journal.inventory.get(ref_of(hook.body).key), scope.step.origin
    if entry is None or entry.deleted:
        return False
    there = entry.pending
    if there and (there.run, there.phase, there.step) == (here.run, here.phase, here.step):
        return False
    return runs_once(hook.body) or charts.BEFORE_CREATION in charts.delete_policy(hook.body)


async def _discard(
    scope: Scope, hooks: list[Manifest], *, cascade: str = "Background", write_off: bool = True
) -> None:
    """Only what this Instance has made, and never what is kept."""
    journal = scope.journal
    entries = [journal.inventory.get(ref_of(each.body).key) for each in hooks]
    doomed = [each for each in entries if each and each.uid and not (each.keep or each.deleted)]
    if doomed:
        await journal.engage(scope.target)
        await journal.secure()
    for entry in doomed:
        kind = await scope.cluster.locate(entry)
        seen = await scope.cluster.within(entry.namespace).seen(kind, entry.name) if kind else None
        if kind and seen and seen.uid == entry.uid and not seen.gone:
            if seen.claim.keep:
                continue
            await scope.cluster.within(entry.namespace).delete(kind, entry.name, seen, cascade)
        if write_off:
            journal.note(entry.but(deleted=True, optional=True))


async def _converge(scope: Scope, manifest: Manifest) -> Outcome:
    """`handled` counts those before it, and the rest of the task's progress is this one's."""

    async def alone() -> list[Manifest]:
        return [manifest]

    def record(own: TaskProgress) -> None:
        scope.advance(issued=own.issued or own.handled > 0, awaiting=own.awaiting)

    progress = scope.progress.but(handled=int(scope.progress.issued))
    return await apply.converge(replace(scope, progress=progress, on_progress=record), alone)


def _next(scope: Scope) -> None:
    scope.advance(handled=scope.progress.handled + 1, issued=False, awaiting=())
