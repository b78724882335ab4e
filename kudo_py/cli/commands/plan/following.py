"""Follows one PlanRun to its end, and then its `finally` plan."""

import asyncio
from contextlib import aclosing
from functools import partial
from typing import NoReturn

from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun, PlanRunStatus
from kudo_py.api.plans import Plan
from kudo_py.api.progress import PlanStatus, State
from kudo_py.api.runs import Cause
from kudo_py.cli.cluster import wait_conditions
from kudo_py.cli.cluster.resources import ClusterClient
from kudo_py.cli.cluster.waiting import Wait, waiting
from kudo_py.engine.runs import progress
from kudo_py.engine.spec.desired_state import is_observed
from kudo_py.errors import KudoError
from kudo_py.kube import Kind
from kudo_py.views import readiness


async def until_complete(
    cluster: ClusterClient, instance: Instance, plan_run: PlanRun, seconds: float | None
) -> None:
    async with waiting(cluster, instance, seconds) as wait:
        tasks = [
            asyncio.create_task(_follow_run(wait, instance, plan_run)),
            asyncio.create_task(_follow_instance(wait, instance, plan_run)),
        ]
        try:
            ending = await next(asyncio.as_completed(tasks))
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        problems = []
        if ending.status is State.FATAL_ERROR:
            problems.append(f'Plan "{plan_run.spec.plan}" failed: {ending.message}')
        if (plan := _plan_of(wait, plan_run)) and plan.finally_plan:
            problems += await _follow_finally(wait, instance, plan_run)
        if problems:
            raise KudoError("\n".join(problems))


async def _follow_finally(wait: Wait, first: Instance, plan_run: PlanRun) -> list[str]:
    """Wait until the run's `finally` has ended, and return its failure, if any."""
    uid, latest = plan_run.metadata.uid, await wait.cluster.instance(first.metadata.name)
    latest = await wait.for_instance(latest, partial(wait_conditions.finally_has_ended, uid))
    numbers = [run.number for run in latest.status.runs if run.uid == uid]
    last = next((run for run in latest.status.runs if run.follows in numbers), None)
    if last and last.cause is Cause.FINALLY and last.status is State.FATAL_ERROR:
        subject = f'The `finally` of plan "{plan_run.spec.plan}", "{last.plan}"'
        return [f"{subject}, failed: {last.message}"]
    return []


async def _follow_run(wait: Wait, instance: Instance, created: PlanRun) -> PlanRunStatus:
    """Show the run's progress, and return its status once it has ended."""
    name, uid, plan = created.metadata.name, created.metadata.uid, created.spec.plan
    with wait.expecting_controller(wait_conditions.no_controller_advice(instance)) as hint:
        async with aclosing(wait.states(Kind.of(PlanRun), name, uid)) as states:
            async for body in states:
                if body is None:
                    raise KudoError(f'PlanRun "{name}" was deleted, which cancels its run.')
                status = PlanRun.model_validate(body).status
                if status.status is None:
                    continue
                hint.cancel()
                wait.waiting_for = status.message
                if status.phases:
                    wait.plans[uid] = PlanStatus(
                        name=plan, uid=uid, status=status.status, phases=status.phases
                    )
                note = status.message if status.status is State.PENDING else ""
                wait.note(readiness.SUSPENSION if status.reason == "Paused" else note)
                if status.status.terminal:
                    return status
    raise AssertionError("a watch does not end")


async def _follow_instance(wait: Wait, first: Instance, plan_run: PlanRun) -> NoReturn:
    """Report what blocks the queue, which the PlanRun does not say. End only by raising."""
    name = first.metadata.name
    async with aclosing(wait.states(Kind.of(Instance), name, first.metadata.uid)) as states:
        async for body in states:
            instance = Instance.model_validate(body) if body else None
            if instance is None or instance.deleting:
                raise KudoError(f'Instance "{name}" was deleted before the plan had run.')
            status, uid = instance.status, plan_run.metadata.uid
            ours = next((run for run in status.runs if run.uid == uid), None)
            if not is_observed(instance) or (ours and ours.status.terminal):
                continue
            if (plan := _plan_of(wait, plan_run)) and plan.concurrency != "exclusive":
                continue
            wait_conditions.require_unblocked_queue(instance)
            ahead = None if ours else status.active_run
            if (
                ahead
                and not ahead.changed_nothing
                and progress.awaiting_approval(status.plan_status[ahead.plan].phases)
            ):
                wait.note(f'Plan "{ahead.plan}" is ahead in the queue, and waits for approval.')
    raise AssertionError("a watch does not end")


def _plan_of(wait: Wait, plan_run: PlanRun) -> Plan | None:
    return wait.parsed_version.plans.get(plan_run.spec.plan) if wait.parsed_version else None
