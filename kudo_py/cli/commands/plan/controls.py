"""`kudo plan cancel` and `kudo plan approve`."""

import asyncio
from contextlib import aclosing, suppress

import click

from kudo_py.api import well_known
from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun, PlanRunStatus
from kudo_py.api.progress import State
from kudo_py.api.runs import Run
from kudo_py.cli.arguments import options
from kudo_py.cli.cluster import wait_conditions
from kudo_py.cli.cluster.desired_states import desired_state_for_plan
from kudo_py.cli.cluster.resources import ClusterClient, ClusterOptions
from kudo_py.cli.cluster.waiting import Wait, waiting
from kudo_py.cli.commands.plan.runs import fetch_runs, run_option
from kudo_py.cli.output.text import say, warn
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.runs import progress, transitions
from kudo_py.engine.runs.transitions import CANCELLING
from kudo_py.engine.scheduling import run_controls
from kudo_py.errors import KudoError, listing, suggest
from kudo_py.kube import Kind
from kudo_py.views.runs import RunRecord, find_run

_SECONDS_TO_STOP = 120


@click.command()
@options.instance_option
@run_option("the active run, if there is only one")
@options.cluster_options
@options.asynchronous
async def cancel(name: str, which: str | None, access: ClusterOptions) -> None:
    """End a run, or keep a queued PlanRun from starting.

    It waits up to two minutes for the run's Jobs and commands to stop. What the run has applied
    stays. Cancelling an install, update or upgrade leaves the Instance Stalled, until
    `kudo plan retry` or a new spec.
    """
    async with access.connect() as cluster:
        instance = await cluster.instance(name)
        record = await _find_unfinished_run(cluster, instance, which)
        if record.plan_run:
            await cluster.set_fields(record.plan_run, {"/spec/cancel": True})
        else:
            await _annotate(cluster, instance, well_known.CANCEL, record.uid)
        ending = None
        async with waiting(cluster, instance, None) as wait:
            with suppress(TimeoutError):
                ending = await asyncio.wait_for(
                    _until_ended(wait, instance, record), _SECONDS_TO_STOP
                )
    if ending is None:
        say(f"Still cancelling {record}. {wait.outage or wait.waiting_for}")
    elif ending.status is State.COMPLETE:
        raise KudoError(f"It is too late: {record} has completed.")
    else:
        say(f"Cancelled {record}")
        if ending.reason == transitions.ABANDONED:
            warn(ending.message)
        if record.run and record.run.finally_plan:
            say(f'Plan "{record.run.finally_plan}" follows, as its `finally`.')


async def _until_ended(wait: Wait, instance: Instance, record: RunRecord) -> Run | PlanRunStatus:
    """Wait until the run has ended, and return how."""
    subject = record.plan_run or instance
    states = wait.states(Kind.of(type(subject)), subject.metadata.name, subject.metadata.uid)
    with wait.expecting_controller(wait_conditions.no_controller_advice(instance)) as hint:
        async with aclosing(states):
            async for body in states:
                if body is None:
                    break
                latest: Run | PlanRunStatus | None
                if record.plan_run:
                    latest = PlanRun.model_validate(body).status
                else:
                    history = Instance.model_validate(body).status.runs
                    latest = next((run for run in history if run.uid == record.uid), None)
                if latest is None:
                    break
                if latest.status and latest.status.terminal:
                    return latest
                if latest.cancelled_at if isinstance(latest, Run) else latest.reason == CANCELLING:
                    hint.cancel()
                    wait.waiting_for = latest.message
                    wait.note(latest.message)
    return PlanRunStatus()


@click.command()
@options.instance_option
@run_option("the active run, if there is only one")
@click.option(
    "--step",
    "steps",
    multiple=True,
    metavar="NAME",
    help="Approve this step, even before it is reached, and not all waiting steps. Repeatable.",
)
@options.cluster_options
@options.asynchronous
async def approve(
    name: str, which: str | None, steps: tuple[str, ...], access: ClusterOptions
) -> None:
    """Let a step that asks for approval go ahead, in this run alone."""
    async with access.connect() as cluster:
        instance = await cluster.instance(name)
        record = await _find_unfinished_run(cluster, instance, which, to_approve=True)
        reached = progress.awaiting_approval(record.phases(instance))
        if not (steps or reached) or set(steps) - set(reached):
            _require_gated(record, steps, await _gated_steps(cluster, instance, record))
        chosen = set(steps or reached)
        if plan_run := record.plan_run:
            spec, uid = plan_run.spec, instance.metadata.uid
            approved = sorted(chosen.union(spec.approved if spec.instance_uid == uid else ()))
            await cluster.set_fields(
                plan_run, {"/spec/approved": approved, "/spec/instanceUID": uid}
            )
        elif run := record.run:
            value = run_controls.approval(instance, run, chosen)
            await _annotate(cluster, instance, well_known.APPROVE, value)
    for step in sorted(chosen):
        say(f'Approved step "{step}" in {record}')


async def _find_unfinished_run(
    cluster: ClusterClient, instance: Instance, which: str | None, *, to_approve: bool = False
) -> RunRecord:
    records = await fetch_runs(cluster, instance)
    if which:
        record = find_run(records, which, instance)
        if record.has_ended:
            raise KudoError(f"It is too late: {record} has ended.")
        return record
    active = [each for each in records if each.run and not each.has_ended]
    gated = [each for each in active if progress.awaiting_approval(each.phases(instance))]
    active = gated if to_approve and gated else active
    if len(active) > 1:
        runs = listing(f'{each.number} (plan "{each.plan}")' for each in active)
        state = "wait for approval" if to_approve and gated else "are under way"
        raise KudoError(f"Several runs {state}. Name one with --run: {runs}.")
    if active:
        return active[0]
    queued = [
        each.plan_run.metadata.name for each in records if each.plan_run and not each.has_ended
    ]
    hint = f" Name a queued one with --run: {listing(queued)}." if queued else ""
    raise KudoError(f'Instance "{instance.metadata.name}" has no run under way.{hint}')


async def _gated_steps(cluster: ClusterClient, instance: Instance, record: RunRecord) -> list[str]:
    if record.run is None:
        parsed_version = (
            await desired_state_for_plan(cluster, instance, record.plan)
        ).parsed_version
    else:
        pinned = (
            await cluster.version_for_revision(record.run.revision) if record.run.revision else None
        )
        parsed_version = pinned or await cluster.parsed_version(instance)
    plan = parsed_version.plans.get(record.plan)
    return [step.name for _, _, step in steps_of(plan) if step.approval] if plan else []


def _require_gated(record: RunRecord, steps: tuple[str, ...], gated: list[str]) -> None:
    if not gated:
        raise KudoError(f"No step of {record} asks for approval.")
    if not steps:
        raise KudoError(
            f"No step of {record} waits for approval now. To approve one ahead, name it with "
            f"--step: {listing(gated)}."
        )
    for step in steps:
        if step not in gated:
            raise KudoError(
                f'No step "{step}" of {record} asks for approval. {suggest(step, gated)}'
            )


async def _annotate(cluster: ClusterClient, instance: Instance, key: str, value: str) -> None:
    change = {"metadata": {"uid": instance.metadata.uid, "annotations": {key: value}}}
    await cluster.client.merge(cluster.path(Instance, instance.metadata.name), change)
