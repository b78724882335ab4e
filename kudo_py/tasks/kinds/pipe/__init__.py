"""Pipe: runs a pod, and keeps files that it made as Secrets and ConfigMaps for later steps."""

from collections.abc import Iterator

from kudo_py.api.progress import ObjectRef
from kudo_py.api.tasks import PipeEntry, Task
from kudo_py.engine.base.canonical import digest_of
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Retry, Waiting
from kudo_py.engine.objects.artifacts import MAX_ARTIFACT_BYTES
from kudo_py.engine.objects.health import HealthState
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.objects.observed import Observed
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import POD
from kudo_py.render import Manifest, RenderError
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier.restored_artifacts import find_restored
from kudo_py.tasks.context import TaskContext
from kudo_py.tasks.effects import Action, Effect
from kudo_py.tasks.kinds import apply
from kudo_py.tasks.kinds.pipe import pipes
from kudo_py.tasks.kinds.pipe.pipes import PipeError
from kudo_py.tasks.protocol import Previewer, TaskKind
from kudo_py.tasks.rendering.steps import StepRendering

_FAULT = "PipeTaskError"
_KILLED = range(129, 256)


def check(task: Task, parsed_version: ParsedVersion) -> Iterator[str]:
    if task.spec.pod:
        yield from apply.check_templates([task.spec.pod], parsed_version)
    else:
        yield "has no `pod`. Name the template of the pod that makes the files."
    if not task.spec.pipe:
        yield "has no `pipe`. List the files to keep."
    for entry in task.spec.pipe or ():
        yield from pipes.entry_problems(entry)


async def applies(task: Task, step: StepRendering) -> list[Manifest]:
    """Return only the pod, since the artifacts' content is known only once it has run."""
    try:
        pod = pipes.pod(await step.document(task.spec.pod), task, step.standard_metadata)
    except PipeError as error:
        raise RenderError(task.spec.pod, None, str(error)) from None
    if not (manifests := await step.post_process([Manifest(task.spec.pod, pod)])):
        raise RenderError(task.spec.pod, None, "a patch deletes this pod. Override its task.")
    return manifests


async def run(task: Task, ctx: TaskContext) -> Outcome:
    [pod] = await applies(task, ctx.step)
    ref = ref_of(pod.body)
    if not ctx.progress.issued:
        if found := await _restored_artifacts(task, ctx):
            outcome = await apply.put(ctx, found)
        elif isinstance(outcome := await _await_files(ctx, pod), Done):
            outcome = await _store_files(task, ctx, ref.name)
        if not isinstance(outcome, Done):
            return outcome
        ctx.advance(issued=True)
    # Until this is recorded the pod must stay, or a crash would lead to different files.
    await ctx.store.flush()
    if seen := await _own_pod(ctx, ref.name):
        await ctx.cluster.delete(POD, ref.name, seen, "Background")
    return Done()


async def preview(task: Task, ctx: TaskContext, previewer: Previewer) -> list[Effect]:
    """Show the pod and the artifacts. The files are assumed to change in each run, as keys do."""
    if restored := await _restored_artifacts(task, ctx):
        return [Effect(Action.LEAVE, str(ref_of(each.body))) for each in restored]
    [pod] = await applies(task, ctx.step)
    effects = [Effect(Action.RUN, f"{ref_of(pod.body)}, to make files")]
    for ref in pipes.artifact_refs(task, ctx.step.standard_metadata):
        if known := ctx.state.inventory.get(ref.key):
            ctx.state.record_object(known.replace(hash=digest_of([known.hash, ctx.run.uid]) * 2))
        effects.append(Effect(Action.CHANGE if known else Action.CREATE, f"{ref}, from that pod"))
    return effects


async def _restored_artifacts(task: Task, ctx: TaskContext) -> list[Manifest]:
    return await find_restored(ctx, pipes.artifact_refs(task, ctx.step.standard_metadata))


async def _await_files(ctx: TaskContext, pod: Manifest) -> Outcome:
    ref = ref_of(pod.body)
    seen = await _own_pod(ctx, ref.name)
    if seen is None:
        if entry := ctx.state.inventory.get(ref.key):
            ctx.state.record_object(
                entry.replace(deleted=True)
            )  # Unlike a Job, it may be made again.
        if not isinstance(outcome := await apply.put(ctx, [pod]), Done):
            return outcome
        seen = await _own_pod(ctx, ref.name)
    if seen is None or seen.held_by is not None:
        return Waiting(f"{ref}: it is being deleted, and will be created again")
    if seen.finished:
        return Failed(_FAULT, f"{ref} ended before its files were read. Run the plan again.")
    if seen.health.state is not HealthState.HEALTHY:
        # Unlike `seen.health`, this is redacted.
        health = await ctx.check_health(ctx.cluster, POD, ref.name, seen, None)
        return Waiting(f"{ref}: {health.detail}")
    return Done()


async def _store_files(task: Task, ctx: TaskContext, pod: str) -> Outcome:
    """Read all files and then store them, so a key is never left beside an older certificate."""
    artifacts = []
    for entry in task.spec.pipe or ():
        try:
            content = await _read(ctx, pod, entry)
            if isinstance(content, Retry):
                return content
            body = pipes.artifact(entry, content, task, ctx.step.standard_metadata)
        except PipeError as error:
            return Failed(_FAULT, f'Task "{task.name}": {error}')
        artifacts.append(ctx.step.with_standard_metadata(task.spec.pod, body))
    return await apply.put(ctx, artifacts)


async def _read(ctx: TaskContext, pod: str, entry: PipeEntry) -> bytes | Retry:
    path = pipes.path_of(entry)
    try:
        done = await ctx.cluster.execute(pod, pipes.READER, ["cat", path], MAX_ARTIFACT_BYTES)
    except ApiError as error:
        return api_errors.retry_for(error, f"Reading {path} from Pod {pod}")
    if len(done.output) > MAX_ARTIFACT_BYTES:
        raise PipeError(f"{path} is over 1 MiB, which is all that a {entry.kind} can hold.")
    if done.status in _KILLED:
        return Retry(f"Pod {pod} was stopped while {path} was being read.")
    if done.status:
        raise PipeError(
            f"Pod {pod} has no readable file {path} ({done.errors.strip()}). "
            "Check that its init container writes it."
        )
    return done.output


async def _own_pod(ctx: TaskContext, pod: str) -> Observed | None:
    """Return the pod if it exists and this run created it."""
    seen = await ctx.cluster.get_cached(POD, pod)
    is_ours = seen and not seen.gone and seen.run == ctx.run.uid
    return seen if is_ours else None


async def also_creates(task: Task, step: StepRendering) -> list[ObjectRef]:
    return list(pipes.artifact_refs(task, step.standard_metadata))


KIND = TaskKind(
    name="Pipe",
    fields={"pod": FieldType.DOCUMENT, "pipe": FieldType.PLAIN},
    example={"pod": "pod.yaml", "pipe": [{"key": "cert", "file": "/out/cert", "kind": "Secret"}]},
    object_kinds=pipes.artifact_kinds,
    pipes=pipes.artifact_names,
    has_fixed_names=True,
    check=check,
    applies=applies,
    also_creates=also_creates,
    has_effects=True,
    begins_changes_itself=True,
    run=run,
    preview=preview,
)
