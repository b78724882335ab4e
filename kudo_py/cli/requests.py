"""Asking for a plan to be run, and telling the run that answers from every other."""

from dataclasses import dataclass, replace

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.progress import State
from kudo_py.api.status import STALLED, Run
from kudo_py.cli.cluster import Cluster
from kudo_py.cli.verdicts import is_observed
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.checks import why_not_runnable
from kudo_py.engine.choice import attempt_for
from kudo_py.engine.decide import Situation, target_for_request
from kudo_py.engine.inputs import resolve_inputs
from kudo_py.engine.plan_execution import has_new_request
from kudo_py.engine.target import Obstacle, Target, public_digest, resolve
from kudo_py.errors import KudoError, suggest
from kudo_py.packages.given import FileValue, refuse_valueless
from kudo_py.packages.helm.flags import home_of
from kudo_py.packages.parameters import ambiguity, stored_value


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
    """Only the controller knows the secret part of a digest, so that is taken from the status."""
    desired, status = resolve(instance, await cluster.find_blueprint(instance)), instance.status
    latest = status.attempted or status.completed
    if isinstance(desired, Target) and latest and is_observed(instance):
        is_same = public_digest(latest.digest) == desired.revision.digest
        revision = desired.revision.but(digest=latest.digest) if is_same else desired.revision
        return replace(desired, revision=revision)
    return desired


def inputs_to_store(blueprint: Blueprint, plan: str, given: Json) -> Json:
    """Refuses what the controller would."""
    refuse_valueless(given)
    inputs = {
        name: value.written if isinstance(value, FileValue) else value
        for name, value in given.items()
    }
    for declared in (each for each in blueprint.plans[plan].inputs if each.name in inputs):
        written = inputs[declared.name]
        if not blueprint.conventions.values_are_text and (problem := ambiguity(declared, written)):
            raise KudoError(f'Input "{declared.name}" of plan "{plan}" {problem}')
        inputs[declared.name] = stored_value(declared, written, blueprint.conventions.engine)
    if problems := resolve_inputs(blueprint, plan, inputs)[1]:
        raise KudoError("\n".join(problems))
    return inputs


def split_inputs(blueprint: Blueprint, plan: str, given: Json) -> tuple[Json, Json]:
    """Into parameters and the plan's inputs. A name that is both sets both."""
    if plan not in blueprint.plans or not blueprint.plans[plan].inputs:
        return given, {}
    names = {each.name for each in blueprint.plans[plan].inputs}
    known = {name for name in given if name in blueprint.parameters or home_of(blueprint, name)}
    if unknown := sorted(given.keys() - names - known):
        hint = suggest(unknown[0], {*names, *blueprint.parameters})
        raise KudoError(f'"{unknown[0]}" is no parameter, and no input of plan "{plan}". {hint}')
    parameters = {name: value for name, value in given.items() if name in known}
    inputs = {name: value for name, value in given.items() if name in names}
    return parameters, inputs_to_store(blueprint, plan, inputs)


@dataclass
class Answer:
    """Remembers its run, since the status names only that of the latest request."""

    number: int | None = None

    def is_complete(self, written: Instance, instance: Instance | None) -> bool:
        """A verdict on the request in `written`'s `spec.planExecution`."""
        asked, name = written.spec.plan_execution, written.metadata.name
        title = f'Plan "{asked.plan_name}"'
        if instance is None:
            if written.deleting:
                return True
            raise KudoError(f'Instance "{name}" was deleted before the plan had run.')
        if not is_observed(instance):
            return False
        run = self._run(written, instance)
        if run and run.status is State.COMPLETE:
            return True
        stands = instance.spec.plan_execution == asked and instance.deleting == written.deleting
        if stands and has_new_request(instance):  # Not started, or about to start again.
            stalled = instance.status.condition(STALLED)
            if stalled and not instance.status.active_run:
                raise KudoError(f"{title} cannot start until this is fixed: {stalled.message}")
            return False
        if run is None:
            raise KudoError(f"{title} did not run: the request was replaced or withdrawn.")
        if run.status is State.FATAL_ERROR:
            raise KudoError(f"{title} failed: {run.message}")
        return False

    def _run(self, written: Instance, instance: Instance) -> Run | None:
        uid, status = written.spec.plan_execution.uid, instance.status
        if status.last_request and status.last_request.uid == uid:
            self.number = status.last_request.run
        return next(
            (run for run in status.runs if run.number == self.number or run.uid == uid), None
        )
