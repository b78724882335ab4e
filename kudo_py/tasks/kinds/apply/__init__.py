"""Apply: creates or updates its objects, and is done when all are healthy."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from kudo_py.api.progress import ObjectRef, TaskProgress
from kudo_py.api.tasks import Task
from kudo_py.engine.base.limits import MAX_OBJECTS, TOO_MANY_OBJECTS
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Retry, Waiting, worst
from kudo_py.engine.objects.health import HealthState, runs_once
from kudo_py.engine.objects.kinds import apply_order, is_crd_or_namespace
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.spec.declarations import health_rules
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType
from kudo_py.errors import suggest
from kudo_py.kube import ApiError
from kudo_py.render import Manifest
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier import other_namespaces, stuck_pods
from kudo_py.tasks.applier.applying import apply_object
from kudo_py.tasks.applier.prepared_object import PreparedObject, prepare_object
from kudo_py.tasks.applier.replacement import replacing
from kudo_py.tasks.context import ApplyContext, TaskContext
from kudo_py.tasks.effects import Effect
from kudo_py.tasks.kinds.apply import job_outputs, task_outputs
from kudo_py.tasks.protocol import Previewer, TaskKind
from kudo_py.tasks.rendering.steps import StepRendering

_TERMINAL = "FailedTerminalStateError"


def check(task: Task, parsed_version: ParsedVersion) -> Iterator[str]:
    if not task.spec.resources:
        yield "has no `resources`. List the templates that it works on."
    yield from check_templates(task.spec.resources or (), parsed_version)
    yield from job_outputs.problems(task)


def check_templates(names: Iterable[str], parsed_version: ParsedVersion) -> Iterator[str]:
    """Yield a problem for each of these templates that the package lacks."""
    templates = parsed_version.spec.templates
    for name in names:
        if name not in templates:
            yield f'names the unknown template "{name}". {suggest(name, templates)}'


async def applies(task: Task, step: StepRendering) -> list[Manifest]:
    manifests = task_outputs.with_reader(task, await step.objects(task.spec.resources or ()))
    return sorted(manifests, key=lambda each: apply_order(each.body))


async def run(task: Task, ctx: TaskContext) -> Outcome:
    if isinstance(values := await task_outputs.evaluate_values(task, ctx), Failed):
        return values
    reused = await task_outputs.reuse_restored(task, ctx)
    if reused and not isinstance(reused, Done):
        return reused

    async def render() -> list[Manifest]:
        manifests = await applies(task, ctx.step)
        return task_outputs.without_job(manifests) if reused else manifests

    outcome = await converge(ctx, render)
    if not ctx.progress.issued:
        return outcome
    return task_outputs.record(ctx, values) or await task_outputs.collect(task, ctx, outcome)


async def preview(task: Task, ctx: TaskContext, previewer: Previewer) -> list[Effect]:
    return await previewer.preview_objects(ctx, await applies(task, ctx.step))


async def converge(
    ctx: TaskContext,
    render: Callable[[], Awaitable[list[Manifest]]],
    *,
    controlled: bool = True,
    repeatable: bool = True,
) -> Outcome:
    """Write the objects and wait until they are healthy, resuming from the task's progress.

    `controlled` makes the Instance their controller. `repeatable` means that rendering them again
    gives the same objects.
    """
    write = partial(_write_objects, ctx, controlled=controlled, repeatable=repeatable)
    if not ctx.progress.issued:
        manifests = await render()
        # A CRD must be established before the kinds of the other objects can be looked up.
        foundations = sum(is_crd_or_namespace(each.body) for each in manifests)
        if ctx.progress.handled <= foundations:
            if unfinished := await write(manifests, foundations):
                return unfinished
            if not isinstance(outcome := await _await_health(ctx), Done):
                return outcome
        if unfinished := await write(manifests, len(manifests)):
            return unfinished
        ctx.advance(issued=True)
    return await _await_health(ctx)


async def put(ctx: TaskContext, manifests: list[Manifest], *, repeatable: bool = False) -> Outcome:
    """Write the objects without waiting, for a task that keeps its own progress."""
    separate = replace(ctx, progress=TaskProgress(), on_progress=lambda _: None)
    end = len(manifests)
    stopped = await _write_objects(separate, manifests, end, controlled=True, repeatable=repeatable)
    return stopped or Done()


async def _write_objects(
    ctx: TaskContext, manifests: list[Manifest], end: int, *, controlled: bool, repeatable: bool
) -> Outcome | None:
    """Write the objects that come before the index `end`. Return an outcome only if it stops."""
    keys = {ref_of(each.body).key for each in manifests}
    if len(keys | ctx.state.inventory.keys()) > MAX_OBJECTS:
        return Failed("TooManyObjects", TOO_MANY_OBJECTS)
    if blocked := other_namespaces.blocker(ctx.cluster, manifests):
        return blocked
    prepared_objects = []
    for manifest in manifests[ctx.progress.handled : end]:
        prepared = await prepare_object(
            ctx, manifest, manifests, controlled=controlled, repeatable=repeatable
        )
        if not isinstance(prepared, PreparedObject):
            return prepared
        prepared_objects.append(prepared)
    if refusal := await replacing.check_sizes(ctx, prepared_objects):
        return refusal
    if prepared_objects:
        await _write_ahead(ctx, prepared_objects)
    for prepared in prepared_objects:
        try:
            outcome = await apply_object(ctx, prepared)
        except ApiError as error:
            return api_errors.outcome_for(error, str(prepared))
        if not isinstance(outcome, Done):
            return outcome
        _warn_if_namespace_ignored(ctx, prepared)
        awaiting = ctx.progress.awaiting
        if not isinstance(await object_outcome(ctx, prepared.ref), Done):
            awaiting = tuple(dict.fromkeys((*awaiting, prepared.ref)))
        ctx.advance(handled=ctx.progress.handled + 1, awaiting=awaiting)
    return None


def _warn_if_namespace_ignored(ctx: ApplyContext, prepared: PreparedObject) -> None:
    if not prepared.kind.namespaced or prepared.entry.as_rendered:
        return
    own, asked = ctx.state.metadata.namespace, prepared.body["metadata"]["namespace"]
    if ctx.target.parsed_version.conventions.honours_namespaces:
        fact, advice = "stays in", "give the object another name to have it there"
    else:
        fact, advice = "went into", "install the Instance there"
    ctx.events.warn(
        "NamespaceIgnored",
        f'{prepared} asks for namespace "{asked}", but {fact} the Instance\'s, "{own}". '
        f"Take `metadata.namespace` out of the template, or {advice}.",
    )


async def _write_ahead(ctx: TaskContext, prepared_objects: list[PreparedObject]) -> None:
    """Record the objects before writing them, so that a crash or a lost reply hides none.

    An install skips that for the objects that the Instance owns, since pruning finds those by
    their owner reference.
    """
    is_installed = ctx.state.status.completed is not None
    must_record = any(map(_must_be_recorded, prepared_objects))
    for prepared in prepared_objects:
        if prepared.ref.key in ctx.state.inventory:
            continue
        if _must_be_recorded(prepared):
            ctx.state.record_object(prepared.entry)
        elif is_installed:
            ctx.state.record_object(
                prepared.entry.replace(pending=None)
            )  # So a rollback has nothing to undo.
            must_record = True
    await ctx.begin_changes()
    if must_record:
        await ctx.store.flush()


def _must_be_recorded(prepared: PreparedObject) -> bool:
    """Return whether the object, if unrecorded, would outlive the Instance or run twice."""
    return not prepared.owner or runs_once(prepared.body)


async def _await_health(ctx: TaskContext) -> Outcome:
    outcome = worst([await object_outcome(ctx, ref) for ref in ctx.progress.awaiting])
    if isinstance(outcome, Retry):
        ctx.advance(handled=0, issued=False, awaiting=())
    elif isinstance(outcome, Done):
        ctx.advance(awaiting=())
    return outcome


async def object_outcome(ctx: ApplyContext, ref: ObjectRef) -> Outcome:
    """Return whether an applied object is healthy, still to be waited for, or has failed."""
    ctx = ctx.within(ref.namespace)
    cluster, entry = ctx.cluster, ctx.state.inventory.get(ref.key)
    if entry is None or entry.finished or entry.deleted:
        return Done()
    one_off = entry.one_off
    kind = await cluster.kind_in_any_version(ref)
    seen = await cluster.get_cached(kind, ref.name) if kind else None
    if kind is None or seen is None or (seen.gone and not (one_off and seen.finished)):
        if not one_off:
            return Retry(f"{ref} was deleted, and will be applied again.")
        return Failed(
            _TERMINAL,
            f"{ref} was deleted before it was seen to finish. It may have done its work, so it is "
            "not created again. Check, and then run the plan again.",
            final=True,
        )
    parsed_version = ctx.target.parsed_version
    health = await ctx.check_health(cluster, kind, ref.name, seen, parsed_version)
    if health.state is HealthState.FAILED:
        return Failed(_TERMINAL, f"{ref} failed: {health.detail}")
    if health.paused:
        return Done()
    if health.state is HealthState.WAITING:
        if seen.rollout:
            await stuck_pods.replace(ctx, ref.name, seen.rollout)
        return Waiting(f"{ref}: {health.detail}", health.stuck)
    if one_off and seen.finished:  # From now on it may be deleted at any time.
        ctx.state.record_object(entry.replace(finished=True))
    elif (
        one_off
        and parsed_version.conventions.runs_own_jobs
        and health_rules.index_for(parsed_version.spec, kind.group, kind.name) is None
    ):
        return Waiting(f"{ref}: it is still running")
    return await replacing.await_capacity(ctx, ref, seen)


KIND = TaskKind(
    name="Apply",
    fields={"resources": FieldType.MANIFESTS, "outputs.value": FieldType.JINJA},
    example={"resources": ["config.yaml"]},
    outputs=lambda task: [each.name for each in task.spec.outputs],
    check=check,
    applies=applies,
    has_effects=True,
    begins_changes_itself=True,
    run=run,
    preview=preview,
)
