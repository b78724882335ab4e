"""Sets the outputs of an Apply task: its values, and the files that its Job has written."""

from dataclasses import replace

from kudo_py.api.base import Json
from kudo_py.api.progress import ObjectRef
from kudo_py.api.runs import Run
from kudo_py.api.tasks import Task, TaskOutput
from kudo_py.engine.base.outcome import Done, Failed, Outcome, Retry, Waiting, worst
from kudo_py.engine.objects.artifacts import MAX_ARTIFACT_BYTES
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.spec import inline
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import POD
from kudo_py.kube.watch import Labels
from kudo_py.render import Manifest, RenderError
from kudo_py.tasks import api_errors
from kudo_py.tasks.applier.applying import apply_object
from kudo_py.tasks.applier.prepared_object import PreparedObject, prepare_object
from kudo_py.tasks.applier.restored_artifacts import find_restored
from kudo_py.tasks.cluster import Cluster
from kudo_py.tasks.context import InstanceContext, TaskContext
from kudo_py.tasks.kinds.apply import job_outputs
from kudo_py.tasks.kinds.apply.job_outputs import JOB, READER, FinishedPod

_JOB_UID = "batch.kubernetes.io/controller-uid"
_UNREADABLE = 1  # The status of `cat`. Any other means that it was killed.


def with_reader(task: Task, manifests: list[Manifest]) -> list[Manifest]:
    """Add the reader container to the task's one Job, if the task takes files from it."""
    if not (files := job_outputs.files_of(task)):
        return manifests
    jobs = [each for each in manifests if ref_of(each.body).key[:2] == JOB]
    if len(jobs) != 1:
        problem = f'task "{task.name}" takes files from one Job, and has {len(jobs)}.'
        raise RenderError((task.spec.resources or ("",))[0], None, problem)
    try:
        job = replace(jobs[0], body=job_outputs.with_reader(jobs[0].body, files))
    except job_outputs.JobError as error:
        raise RenderError(jobs[0].template, None, str(error)) from None
    return [job if each is jobs[0] else each for each in manifests]


async def evaluate_values(task: Task, ctx: TaskContext) -> Json | Failed:
    """Evaluate the outputs that have a `value`, and check that they can be stored.

    Call it before anything is applied, so that a mistake in one starts no Job.
    """
    names = {at: each.name for at, each in enumerate(task.spec.outputs) if each.value}
    if not names or ctx.progress.issued:
        return {}
    path = *inline.task_path(ctx.target.parsed_version.spec, task), "outputs"
    evaluated = await ctx.step.evaluate([(*path, at, "value") for at in names])
    values, before = dict(zip(names.values(), evaluated, strict=True)), ctx.state.status
    failure = record(ctx, values)
    ctx.state.reset(before)
    return failure or values


def record(ctx: TaskContext, values: Json) -> Failed | None:
    """Set these outputs, and return the first failure."""
    failures = [ctx.state.record_output(name, value) for name, value in values.items()]
    return next(filter(None, failures), None)


async def reuse_restored(task: Task, ctx: TaskContext) -> Outcome | None:
    """Use the secret outputs that an install finds in place. None if the Job must run."""
    files, outputs = job_outputs.files_of(task), ctx.state.status.outputs
    if ctx.progress.issued or any(not (each.secret or each.name in outputs) for each in files):
        return None
    entries = [each for each in files if each.secret]
    if not (found := await find_restored(ctx, [_secret_ref(ctx, each) for each in entries])):
        return None
    return worst([await _put_secret(ctx, *each) for each in zip(entries, found, strict=True)])


def without_job(manifests: list[Manifest]) -> list[Manifest]:
    return [each for each in manifests if ref_of(each.body).key[:2] != JOB]


def _secret_ref(ctx: TaskContext, entry: TaskOutput) -> ObjectRef:
    name = job_outputs.secret_name(entry, ctx.state.metadata.name)
    return ObjectRef(api_version="v1", kind="Secret", name=name)


async def collect(task: Task, ctx: TaskContext, health: Outcome) -> Outcome:
    """Store the Job's files once they are written, and stop its reader.

    The Job ends only after that, so `health` decides the rest.
    """
    files = job_outputs.files_of(task)
    job = next((ref for ref in ctx.progress.awaiting if ref.key[:2] == JOB), None)
    if not (files and job and isinstance(health, Waiting)):
        return health
    cluster = ctx.cluster.within(job.namespace)
    finished = await _find_finished_pod(ctx, cluster, ctx.state.inventory[job.key].uid, ctx.run)
    if finished is None:
        return health
    # One that cannot be stored costs none of the others.
    stored = worst(
        [
            await _store_file(ctx, cluster, finished.pod, each)
            for each in files
            if finished.succeeded
        ]
    )
    if not isinstance(stored, Done | Failed):
        return stored
    failure = None
    if isinstance(stored, Failed):
        failure = replace(stored, message=f"{job} has done its work. {stored.message}", final=True)
    await ctx.store.flush()
    return await _stop(ctx, cluster, finished, ctx.run, failure) or failure or health


async def stop_reader(
    ctx: InstanceContext, cluster: Cluster, job_uid: str, run: Run
) -> Retry | None:
    """Stop the reader in the Job of an earlier, failed run, whose files nobody will read."""
    try:
        finished = await _find_finished_pod(ctx, cluster, job_uid, run)
        return await _stop(ctx, cluster, finished, run, None) if finished else None
    except ApiError as error:
        return api_errors.retry_for(error, "Ending the Job of a failed run")


async def _find_finished_pod(
    ctx: InstanceContext, cluster: Cluster, job_uid: str, run: Run
) -> FinishedPod | None:
    pods = Labels(f"{_JOB_UID}={job_uid}")
    finished = await cluster.wait_for(POD, pods, READER, job_outputs.finished_pod_in)
    return (
        finished
        if isinstance(finished, FinishedPod) and finished not in ctx.memory.actions(run.uid)
        else None
    )


async def _stop(
    ctx: InstanceContext, cluster: Cluster, finished: FinishedPod, run: Run, failure: Failed | None
) -> Retry | None:
    done = await cluster.execute(finished.pod, READER, job_outputs.stop_command(failure), 1)
    if done.status:
        return Retry(f"Pod {finished.pod} could not be told to end. {done.errors}")
    ctx.memory.actions(run.uid).add(finished)
    return None


async def _store_file(ctx: TaskContext, cluster: Cluster, pod: str, entry: TaskOutput) -> Outcome:
    content = await _read(ctx, cluster, pod, entry)
    if not isinstance(content, bytes):
        return content
    if entry.secret:
        return await _store_in_secret(ctx, entry, content)
    if isinstance(value := job_outputs.value_in(entry, content), Failed):
        return value
    if ctx.redactor.holds_secret(value):
        return job_outputs.not_public(entry)
    return ctx.state.record_output(entry.name, value) or Done()


async def _read(ctx: TaskContext, cluster: Cluster, pod: str, entry: TaskOutput) -> bytes | Outcome:
    done = await cluster.execute(pod, READER, job_outputs.read_command(entry), MAX_ARTIFACT_BYTES)
    if done.status == _UNREADABLE:
        return job_outputs.output_failure(entry, f"cannot be read ({done.errors.strip()}).")
    if done.status != job_outputs.NO_SUCH_FILE:
        stopped = Retry(f"Pod {pod} was stopped while {entry.file} was being read.")
        return stopped if done.status else done.output
    if (default := job_outputs.default_of(entry)) is not None:
        return default
    if entry.name in ctx.state.status.outputs:
        return Done()
    return job_outputs.output_failure(
        entry, "is missing. Have the Job write it, or give it a `default`."
    )


async def _store_in_secret(ctx: TaskContext, entry: TaskOutput, content: bytes) -> Outcome:
    body = job_outputs.secret_for(entry, content, ctx.state.metadata.name)
    if isinstance(body, Failed):
        return body
    replaced = await find_restored(ctx, [ref_of(body)])
    for earlier in replaced:
        body["data"]["earlier"] = earlier.body.get("data", {}).get("value", "")
    outcome = await _put_secret(ctx, entry, ctx.step.with_standard_metadata("", body))
    if replaced and isinstance(outcome, Done):
        ctx.events.warn(
            "OutputReplaced",
            f"{ref_of(body)} was left by an earlier Instance. Its Job had to run again for another "
            'output, so the old value is now under the key "earlier". Copy it if you need it.',
        )
    return outcome


async def _put_secret(ctx: TaskContext, entry: TaskOutput, secret: Manifest) -> Outcome:
    prepared = await prepare_object(ctx, secret, [], controlled=True, repeatable=False)
    if not isinstance(prepared, PreparedObject):
        return prepared
    # No template gives it, so it is neither repaired nor pruned.
    known = prepared.entry.replace(optional=True, requested=True)
    prepared = replace(prepared, entry=known, owner=None)
    try:
        outcome = await apply_object(ctx, prepared)
    except ApiError as error:
        return api_errors.outcome_for(error, str(prepared))
    if not isinstance(outcome, Done):
        return outcome
    return ctx.state.record_output(entry.name, prepared.ref.name) or outcome
