"""Delete: deletes those of its objects that are the Instance's, and is done when they are gone."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from kudo_py.api.base import Json
from kudo_py.api.operator_version import Task
from kudo_py.api.progress import ObjectRef
from kudo_py.api.status import Cause
from kudo_py.engine import storage
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.observed import Observed
from kudo_py.engine.outcome import Blocked, Done, Outcome, Waiting, worst
from kudo_py.engine.ownership import NOT_OWNED
from kudo_py.engine.stamping import KEPT_KINDS, keep_annotation, ref_of
from kudo_py.engine.volumes import released
from kudo_py.kube import ApiError
from kudo_py.render import Manifest
from kudo_py.tasks import apply, faults, finalizers, volumes
from kudo_py.tasks.rendering import StepRendering
from kudo_py.tasks.rights import objection
from kudo_py.tasks.scope import Scope

KIND = "Delete"


def check(task: Task, blueprint: Blueprint) -> Iterable[str]:
    return apply.check(task, blueprint)


async def applies(task: Task, step: StepRendering) -> list[Manifest]:
    return []


async def run(task: Task, scope: Scope, *, spare_kept: bool = False) -> Outcome:
    render = partial(scope.step.unwanted, task.spec.resources or ())
    return await remove(scope, render, spare_kept=spare_kept)


async def remove(
    scope: Scope, render: Callable[[], Awaitable[list[Manifest]]], *, spare_kept: bool
) -> Outcome:
    if not scope.progress.issued:
        manifests = await render()
        if not isinstance(outcome := await _delete_with_finalizers(scope, manifests), Done):
            return outcome
        secured = False
        for manifest in manifests[scope.progress.handled :]:
            ref, awaiting = ref_of(manifest.body), scope.progress.awaiting
            cluster = scope.cluster.within(ref.namespace)
            try:
                kind = await cluster.locate(ref)
                seen = await cluster.inspect(kind, ref.name) if kind else None
                if kind is None or seen is None:
                    _write_off(scope, ref)
                    _release(scope, ref, "")
                elif await _may_delete(scope, manifest.body, seen, spare_kept):
                    if blocked := volumes.why_not_disturbed(scope, ref):
                        return blocked
                    if _release(scope, ref, seen.uid) or not secured:
                        await scope.journal.engage(scope.target)
                        await scope.journal.secure()
                        secured = True
                    await cluster.delete(kind, ref.name, seen, "Foreground")
                    _write_off(scope, ref, uid=seen.uid)
                    awaiting = (*awaiting, ref)
            except ApiError as error:
                # What it may not touch, it cannot have made.
                entry = scope.journal.inventory.get(ref.key)
                if not error.forbidden or (entry and entry.uid):
                    return faults.refusal(error, f'{ref} (template "{manifest.template}")')
            scope.advance(handled=scope.progress.handled + 1, awaiting=awaiting)
        scope.advance(issued=True)

    states = {ref: await _state_of(scope, ref) for ref in scope.progress.awaiting}
    scope.advance(awaiting=tuple(ref for ref, state in states.items() if state != Done()))
    return worst(list(states.values()))


async def _delete_with_finalizers(scope: Scope, manifests: list[Manifest]) -> Outcome:
    """Keep a workload until the objects that it may finalize have gone."""
    listed = (scope.journal.inventory.get(ref_of(each.body).key) for each in manifests)
    entries = [each for each in listed if each and not volumes.why_not_disturbed(scope, each.ref)]
    if scope.run.cause is not Cause.DELETION:  # A claim that went unreleased would count as lost.
        entries = [each for each in entries if each.key[:2] != storage.CLAIM]
    if await finalizers.need_order(scope.cluster, entries, if_unknown=True):
        await scope.journal.engage(scope.target)
        await scope.journal.secure()
        return await finalizers.delete_first(scope.cluster, entries)
    return Done()


async def _may_delete(scope: Scope, body: Json, seen: Observed, spare_kept: bool) -> bool:
    journal, ref = scope.journal, ref_of(body)
    if obstacle := volumes.why_not_ours(scope, ref, seen) or await objection(scope, ref, seen):
        if isinstance(obstacle, Blocked):
            journal.warn(NOT_OWNED, f"{ref} was not deleted: it is not this Instance's.")
        _write_off(scope, ref)
        return False
    entry = journal.inventory.get(ref.key)
    kept = entry.keep if entry else ref.kind in KEPT_KINDS
    # A package may delete what it keeps itself, but not what a person has marked.
    marked = seen.claim.keep and keep_annotation(body) != "true"
    if marked or (spare_kept and (kept or seen.claim.keep)):
        journal.warn("ObjectKept", f"{ref} is kept, so it was not deleted. Only you can do that.")
        return False
    return True


async def _state_of(scope: Scope, ref: ObjectRef) -> Outcome:
    kind = await scope.cluster.locate(ref)
    seen = await scope.cluster.within(ref.namespace).seen(kind, ref.name) if kind else None
    # One that is not being deleted is a new one, such as a StatefulSet's pod.
    if seen and not seen.gone and seen.held_by is not None:
        return Waiting(f"{ref}: {seen.lingering}")
    return Done()


def _release(scope: Scope, ref: ObjectRef, uid: str) -> bool:
    """Record that a claim goes on purpose; return whether the object is a claim."""
    if is_claim := ref.key[:2] == storage.CLAIM:
        scope.journal.status = released(scope.journal.status, ref.qualified_name, uid)
    return is_claim


def _write_off(scope: Scope, ref: ObjectRef, **changes: str) -> None:
    """Only a new spec can make an object unnecessary. After a restore it must be back."""
    if entry := scope.journal.inventory.get(ref.key):
        optional = entry.optional or scope.run.cause.lifecycle
        scope.journal.note(entry.but(deleted=True, optional=optional, **changes))
