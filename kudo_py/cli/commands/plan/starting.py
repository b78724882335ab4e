"""`kudo plan trigger` and `kudo plan retry`."""

import asyncio
import re
from uuid import uuid4

import click

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun, PlanRunSpec
from kudo_py.api.runs import Cause, Run
from kudo_py.cli.arguments import options
from kudo_py.cli.cluster import previewing
from kudo_py.cli.cluster.desired_states import desired_state_for_plan
from kudo_py.cli.cluster.resources import ClusterClient, ClusterOptions
from kudo_py.cli.cluster.wait_conditions import PlanExecutionTracker
from kudo_py.cli.cluster.waiting import waiting
from kudo_py.cli.commands.plan.following import until_complete
from kudo_py.cli.commands.plan.runs import fetch_plan_runs, fetch_runs, run_option
from kudo_py.cli.output.text import say, warn
from kudo_py.engine.scheduling import plan_runs
from kudo_py.engine.scheduling.requests import has_intervened, undone_by, why_not_resumable
from kudo_py.engine.spec.parsed_version import CLEANUP
from kudo_py.errors import KudoError
from kudo_py.packages.values.inputs import inputs_to_store
from kudo_py.views import readiness
from kudo_py.views.runs import RunRecord, find_run, has_failed_for_good

_WHOLE_PLAN = "To run the whole plan, use `kudo plan trigger`."
_MAX_PREFIX_LENGTH = 57


@click.command()
@options.instance_option
@options.name_option("--name", "plan", required=True, help="The plan's name.")
@options.parameter_options
@options.dry_run_option
@options.wait_options
@options.cluster_options
@options.asynchronous
async def trigger(
    name: str,
    plan: str,
    given: Json,
    dry_run: bool,
    wait: bool,
    wait_time: int | None,
    access: ClusterOptions,
) -> None:
    """Run a plan, such as a backup, by creating a PlanRun.

    -p and -P give the plan's inputs, which belong to this run alone. It starts after the runs
    that were requested before it, unless the plan is `shared` or `preempt`. --wait follows this
    run and its `finally`, and no other.

    \b
    Example:
      kudo plan trigger --instance db --name backup -p label=before-the-move --wait
    """
    async with access.connect() as cluster:
        instance = await cluster.instance(name)
        if instance.deleting and dry_run:
            raise KudoError(f'Instance "{name}" is being deleted, which cannot be previewed.')
        if instance.deleting:
            written = await _request_cleanup(cluster, instance, plan, given)
            say(f"Triggered {plan} plan for {cluster.namespace}/{name} instance")
            if wait:
                async with waiting(cluster, written, wait_time) as progress_wait:
                    await progress_wait.for_instance(written, PlanExecutionTracker().is_complete)
            return
        desired = await desired_state_for_plan(cluster, instance, plan)
        inputs = inputs_to_store(desired.parsed_version, plan, given)
        if dry_run:
            await previewing.show_request(cluster, instance, desired, plan, inputs)
            return
        created = await _create(
            cluster, instance, PlanRunSpec(instance=name, plan=plan, inputs=inputs)
        )
        say(f"Triggered {plan} plan for {cluster.namespace}/{name} instance")
        say(f"planrun {cluster.namespace}/{created.metadata.name} created")
        if wait:
            await until_complete(cluster, instance, created, wait_time)


@click.command()
@options.instance_option
@run_option("the latest that failed")
@options.wait_options
@options.cluster_options
@options.asynchronous
async def retry(
    name: str, which: str | None, wait: bool, wait_time: int | None, access: ClusterOptions
) -> None:
    """Resume a failed run from the step where it failed.

    It keeps that run's inputs. If a failure started a rollback or an `onFailure` plan, the default
    is the run that failed first. After a rollback, its `finally`, or a plan that preempts or that a
    trigger started, the plan starts from its first step.
    """
    async with access.connect() as cluster:
        instance = await cluster.instance(name)
        if instance.deleting:
            raise KudoError(
                f'Instance "{name}" is being deleted. To try its cleanup again, use '
                f"`kudo plan trigger --instance {name} --name {CLEANUP}`."
            )
        failed = _run_to_retry(instance, await fetch_runs(cluster, instance), which)
        desired = await desired_state_for_plan(cluster, instance, failed.plan)
        if why := why_not_resumable(instance.status, failed, failed.plan, desired):
            raise KudoError(f"{why} {_WHOLE_PLAN}")
        spec = PlanRunSpec(instance=name, plan=failed.plan, retry_of=failed.uid)
        created = await _create(cluster, instance, spec)
        say(f'Retrying run {failed.number} of plan "{failed.plan}"')
        if later := undone_by(instance.status, failed):
            say(f'It starts from its first step, since plan "{later.plan}" has run in between.')
        say(f"planrun {cluster.namespace}/{created.metadata.name} created")
        if wait:
            await until_complete(cluster, instance, created, wait_time)


def _run_to_retry(instance: Instance, records: list[RunRecord], which: str | None) -> Run:
    if which:
        record = find_run(records, which, instance)
        if record.run is None:
            raise KudoError(f"The Instance has no record of {record}. {_WHOLE_PLAN}")
        return record.run
    runs = instance.status.runs
    for age, run in enumerate(runs):
        if has_failed_for_good(run) and run.cause not in (Cause.FAILURE, Cause.ROLLBACK):
            if later := next(filter(has_intervened, runs[:age]), None):
                raise KudoError(
                    f'Plan "{later.plan}" has run since run {run.number} of plan "{run.plan}" '
                    f"failed. If that run is still wanted, name it with --run {run.number}."
                )
            return run
    raise KudoError(f'Instance "{instance.metadata.name}" has no failed run. {_WHOLE_PLAN}')


async def _create(cluster: ClusterClient, instance: Instance, spec: PlanRunSpec) -> PlanRun:
    await cluster.discovery.require(PlanRun)
    if plan_runs.waiting(instance.status, await fetch_plan_runs(cluster, instance)):
        await asyncio.sleep(1)  # The queue goes by creation time, which is in whole seconds.
    if instance.spec.suspend:
        warn(readiness.SUSPENSION)
    prefix = re.sub("[^a-z0-9]+", "-", f"{spec.instance}-{spec.plan}".lower())
    metadata = {"generateName": f"{prefix[:_MAX_PREFIX_LENGTH].rstrip('-')}-"}
    manifest = PlanRun(spec=spec).manifest() | {"metadata": metadata}
    return PlanRun.model_validate(await cluster.post(cluster.path(PlanRun), manifest))


async def _request_cleanup(
    cluster: ClusterClient, instance: Instance, plan: str, given: Json
) -> Instance:
    """Request the cleanup plan in the spec, since no PlanRun starts during a deletion."""
    if plan != CLEANUP or given:
        raise KudoError(
            f'Instance "{instance.metadata.name}" is being deleted, so only "{CLEANUP}" can run, '
            "with no inputs."
        )
    request = {"/spec/planExecution": {"planName": plan, "uid": str(uuid4())}}
    return Instance.model_validate(await cluster.set_fields(instance, request))
