"""Apply: creates or updates its objects, and is done when all are healthy."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from kudo_py.api.operator_version import Task
from kudo_py.api.progress import ObjectRef, TaskProgress
from kudo_py.engine import health_rules, job_outputs
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.health import Verdict, runs_once
from kudo_py.engine.limits import MOST_OBJECTS, TOO_MANY_OBJECTS
from kudo_py.engine.outcome import Done, Failed, Outcome, Retry, Waiting, worst
from kudo_py.engine.scopes import in_apply_order, is_foundation
from kudo_py.engine.stamping import ref_of
from kudo_py.errors import suggest
from kudo_py.kube import ApiError
from kudo_py.render import Manifest
from kudo_py.tasks import collecting, faults, reach, replacing, stuck_pods
from kudo_py.tasks.placement import Placement, placement_of
from kudo_py.tasks.placing import place
from kudo_py.tasks.rendering import StepRendering
from kudo_py.tasks.scope import Scope, Site

_TERMINAL = "FailedTerminalStateError"


def check(task: Task, blueprint: Blueprint) -> Iterator[str]:
    if not task.spec.resources:
        yield "has no `resources`. List the templates that it works on."
    yield from check_templates(task.spec.resources or (), blueprint)
    yield from job_outputs.problems(task)


def check_templates(names: Iterable[str], blueprint: Blueprint) -> Iterator[str]:
    templates = blueprint.spec.templates
    for name in names:
        if name not in templates:
            yield f'names the unknown template "{name}". {suggest(name, templates)}'


async def applies(task: Task, step: StepRendering) -> list[Manifest]:
    manifests = collecting.with_reader(task, await step.objects(task.spec.resources or ()))
    return sorted(manifests, key=lambda each: in_apply_order(each.body))


async def run(task: Task, scope: Scope) -> Outcome:
    if isinstance(values := await collecting.values_of(task, scope), Failed):
        return values
    taken_up = await collecting.take_up_restored(task, scope)
    if taken_up and not isinstance(taken_up, Done):
        return taken_up

    async def render() -> list[Manifest]:
        manifests = await applies(task, scope.step)
        return collecting.without_job(manifests) if taken_up else manifests

    outcome = await converge(scope, render)
    if not scope.progress.issued:
        return outcome
    return collecting.record(scope, values) or await collecting.collect(task, scope, outcome)


async def converge(
    scope: Scope,
    render: Callable[[], Awaitable[list[Manifest]]],
    *,
    controlled: bool = True,
    repeatable: bool = True,
) -> Outcome:
    """Writes the objects and awaits their health, resuming from the task's progress."""
    issue = partial(_issue, scope, controlled=controlled, repeatable=repeatable)
    if not scope.progress.issued:
        manifests = await render()
        # A CRD must be established before the kinds of the other objects can be looked up.
        foundations = sum(is_foundation(each.body) for each in manifests)
        if scope.progress.handled <= foundations:
            if setback := await issue(manifests, foundations):
                return setback
            if not isinstance(outcome := await _await_health(scope), Done):
                return outcome
        if setback := await issue(manifests, len(manifests)):
            return setback
        scope.advance(issued=True)
    return await _await_health(scope)


async def put(scope: Scope, manifests: list[Manifest]) -> Outcome:
    """Only writes the objects, for a task that keeps its own progress."""
    apart = replace(scope, progress=TaskProgress(), on_progress=lambda _: None)
    return (
        await _issue(apart, manifests, len(manifests), controlled=True, repeatable=False) or Done()
    )


async def _issue(
    scope: Scope, manifests: list[Manifest], end: int, *, controlled: bool, repeatable: bool
) -> Outcome | None:
    keys = {ref_of(each.body).key for each in manifests}
    if len(keys | scope.journal.inventory.keys()) > MOST_OBJECTS:
        return Failed("TooManyObjects", TOO_MANY_OBJECTS)
    if blocked := reach.blocker(scope.cluster, manifests):
        return blocked
    placements = []
    for manifest in manifests[scope.progress.handled : end]:
        placement = await placement_of(
            scope, manifest, manifests, controlled=controlled, repeatable=repeatable
        )
        if not isinstance(placement, Placement):
            return placement
        placements.append(placement)
    if refusal := await replacing.check(scope, placements):
        return refusal
    if placements:
        await _write_ahead(scope, placements)
    for placement in placements:
        try:
            outcome = await place(scope, placement)
        except ApiError as error:
            return faults.refusal(error, str(placement))
        if not isinstance(outcome, Done):
            return outcome
        _warn_if_overruled(scope, placement)
        awaiting = scope.progress.awaiting
        if not isinstance(await state_of(scope, placement.ref), Done):
            awaiting = tuple(dict.fromkeys((*awaiting, placement.ref)))
        scope.advance(handled=scope.progress.handled + 1, awaiting=awaiting)
    return None


def _warn_if_overruled(site: Site, placement: Placement) -> None:
    if not placement.kind.namespaced or placement.entry.as_rendered:
        return
    own, asked = site.journal.metadata.namespace, placement.body["metadata"]["namespace"]
    if site.target.blueprint.conventions.honours_namespaces:
        fact, advice = "stays in", "give the object another name to have it there"
    else:
        fact, advice = "went into", "install the Instance there"
    site.journal.warn(
        "NamespaceIgnored",
        f'{placement} asks for namespace "{asked}", but {fact} the Instance\'s, "{own}". '
        f"Take `metadata.namespace` out of the template, or {advice}.",
    )


async def _write_ahead(scope: Scope, placements: list[Placement]) -> None:
    """So that a crash or a lost reply hides no object. An install is spared that write for what
    the Instance owns, which pruning finds again."""
    journal = scope.journal
    is_installed = journal.status.completed is not None
    must_record = any(map(_is_risky, placements))
    for placement in placements:
        if placement.ref.key in journal.inventory:
            continue
        if _is_risky(placement):
            journal.note(placement.entry)
        elif is_installed:
            journal.note(placement.entry.but(pending=None))  # So a rollback has nothing to undo.
            must_record = True
    await journal.engage(scope.target)
    if must_record:
        await journal.secure()


def _is_risky(placement: Placement) -> bool:
    """Unrecorded, it would outlive the Instance, or run a second time."""
    return not placement.owner or runs_once(placement.body)


async def _await_health(scope: Scope) -> Outcome:
    outcome = worst([await state_of(scope, ref) for ref in scope.progress.awaiting])
    if isinstance(outcome, Retry):
        scope.advance(handled=0, issued=False, awaiting=())
    elif isinstance(outcome, Done):
        scope.advance(awaiting=())
    return outcome


async def state_of(site: Site, ref: ObjectRef) -> Outcome:
    site = site.within(ref.namespace)
    cluster, entry = site.cluster, site.journal.inventory.get(ref.key)
    if entry is None or entry.finished or entry.deleted:
        return Done()
    one_off = entry.one_off
    kind = await cluster.locate(ref)
    seen = await cluster.seen(kind, ref.name) if kind else None
    if kind is None or seen is None or (seen.gone and not (one_off and seen.finished)):
        if not one_off:
            return Retry(f"{ref} was deleted, and will be applied again.")
        return Failed(
            _TERMINAL,
            f"{ref} was deleted before it was seen to finish. It may have done its work, so it is "
            "not created again. Check, and then run the plan again.",
            final=True,
        )
    blueprint = site.target.blueprint
    health = await cluster.health(kind, ref.name, seen, blueprint)
    if health.verdict is Verdict.FAILED:
        return Failed(_TERMINAL, f"{ref} failed: {health.detail}")
    if health.paused:
        return Done()
    if health.verdict is Verdict.WAITING:
        if seen.rollout:
            await stuck_pods.replace(site, ref.name, seen.rollout)
        return Waiting(f"{ref}: {health.detail}")
    if one_off and seen.finished:  # From now on it may be deleted at any time.
        site.journal.note(entry.but(finished=True))
    elif (
        one_off
        and blueprint.conventions.runs_own_jobs
        and health_rules.index_for(blueprint.spec, kind.group, kind.name) is None
    ):
        return Waiting(f"{ref}: it is still running")
    return await replacing.await_capacity(site, ref, seen)
