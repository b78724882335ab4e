"""Resolves the desired state of a stored Instance, as the controller would."""

from kudo_py.api.instance import Instance
from kudo_py.cli.cluster.resources import ClusterClient
from kudo_py.engine.scheduling.plan_selection import attempt_for
from kudo_py.engine.scheduling.proposals import DecisionInputs
from kudo_py.engine.scheduling.requests import desired_state_for_request
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, resolve, with_recorded_digest
from kudo_py.engine.spec.validation import why_not_runnable
from kudo_py.errors import KudoError
from kudo_py.render import Renderer
from kudo_py.tasks.rendering.parameter_rules import validated


async def desired_state_for_plan(
    cluster: ClusterClient, instance: Instance, plan: str
) -> DesiredState:
    """Return the state at which the controller would run a requested plan. Fail if it cannot."""
    status = instance.status
    desired = await resolve_desired_state(cluster, instance)
    attempt = attempt_for(status, desired) if isinstance(desired, DesiredState) else None
    target = desired if isinstance(desired, DesiredState) else None
    declared = target.parsed_version.plans.get(plan) if target else None
    goes_first = declared is not None and declared.concurrency != "exclusive"
    if target is None or (
        attempt and (attempt.failure or goes_first) and attempt.remaining[0] != plan
    ):
        parsed_version = (
            await cluster.version_for_revision(status.completed) if status.completed else None
        )
        installed = (
            DesiredState(parsed_version, status.completed)
            if parsed_version and status.completed
            else None
        )
        target = desired_state_for_request(status, DecisionInputs(desired, installed), plan)
    if target is None:
        why = desired.message if isinstance(desired, Blocker) else ""
        raise KudoError(f'Instance "{instance.metadata.name}" cannot run a plan now. {why}')
    if problem := why_not_runnable(target.parsed_version, plan):
        raise KudoError(problem)
    return target


async def resolve_desired_state(
    cluster: ClusterClient, instance: Instance
) -> DesiredState | Blocker:
    """Return the desired state of the Instance's spec, or what blocks it."""
    desired = resolve(instance, await cluster.find_version(instance))
    if isinstance(desired, Blocker):
        return desired
    async with Renderer() as renderer:
        return await validated(renderer, instance, with_recorded_digest(desired, instance))
