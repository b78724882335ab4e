"""What a plan that is asked for would run with."""

from kudo_py.api.instance import Instance
from kudo_py.cli.cluster import Cluster
from kudo_py.engine.checks import why_not_runnable
from kudo_py.engine.choice import attempt_for
from kudo_py.engine.decide import Situation, target_for_request
from kudo_py.engine.target import Obstacle, Target, resolve, with_recorded_digest
from kudo_py.errors import KudoError


async def target_of_request(cluster: Cluster, instance: Instance, plan: str) -> Target:
    """The revision at which the controller would run the plan, once its turn has come."""
    status = instance.status
    desired = await desired_of(cluster, instance)
    attempt = attempt_for(status, desired) if isinstance(desired, Target) else None
    target = desired if isinstance(desired, Target) else None
    if target is None or (attempt and attempt.failure and attempt.remaining[0] != plan):
        blueprint = await cluster.blueprint_of(status.completed) if status.completed else None
        installed = Target(blueprint, status.completed) if blueprint and status.completed else None
        target = target_for_request(status, Situation(desired, installed))
    if target is None:
        why = desired.message if isinstance(desired, Obstacle) else ""
        raise KudoError(f'Instance "{instance.metadata.name}" cannot run a plan now. {why}')
    if problem := why_not_runnable(target.blueprint, plan):
        raise KudoError(problem)
    return target


async def desired_of(cluster: Cluster, instance: Instance) -> Target | Obstacle:
    desired = resolve(instance, await cluster.find_blueprint(instance))
    return with_recorded_digest(desired, instance) if isinstance(desired, Target) else desired
