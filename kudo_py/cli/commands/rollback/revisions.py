"""Chooses the revision to go back to, and builds the spec for it."""

from kudo_py.api.base import Json, Reference
from kudo_py.api.instance import Instance, InstanceSpec
from kudo_py.api.revisions import Revision
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.scheduling.plan_selection import attempt_for
from kudo_py.engine.spec import chart_secrets
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, is_observed
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.errors import KudoError, listing
from kudo_py.packages.loading.parameters import stored_value


def available_revisions(instance: Instance) -> list[Revision]:
    """Return the revisions that the status holds, newest first."""
    status = instance.status
    return [status.completed, *status.revisions] if status.completed else []


def choose_revision(
    instance: Instance, desired: DesiredState | Blocker, number: int | None
) -> Revision:
    """Return revision `number`, or by default the latest that completed before the current spec."""
    name, revisions = instance.metadata.name, available_revisions(instance)
    if not revisions:
        raise KudoError(f'Instance "{name}" has never completed a spec, so it has no revision.')
    if number is None:
        if not _has_completed(instance, desired):
            return revisions[0]
        if revisions[0].number <= 1:
            raise KudoError(f'Instance "{name}" is at its first revision.')
        number = revisions[0].number - 1
    if revision := next((each for each in revisions if each.number == number), None):
        return revision
    numbers = listing((str(each.number) for each in revisions), limit=20)
    raise KudoError(f'Instance "{name}" keeps no revision {number}. Choose with --to: {numbers}.')


def _has_completed(instance: Instance, desired: DesiredState | Blocker) -> bool:
    """Return whether the spec has completed. Only the controller can compare secret values."""
    if isinstance(desired, Blocker) or instance.status.attempted:
        return False
    return is_observed(instance) or attempt_for(instance.status, desired) is None


def parameters_to_preserve(
    instance: Instance, revision: Revision, *operator_versions: ParsedVersion
) -> set[str]:
    """Return the parameters for which a revision holds no value that could go into a spec."""
    declared = (
        each for parsed_version in operator_versions for each in parsed_version.spec.parameters
    )
    secret = {each.name for each in declared if each.is_secret} | set(revision.secret)
    return secret | {each.name for each in instance.spec.parameters_from}


def explicit_values(revision: Revision, parsed_version: ParsedVersion, without: set[str]) -> Json:
    """Return the values that were set explicitly, in the form that a spec holds them."""
    return {
        name: stored_value(
            parsed_version.settable[name],
            parsed_version.as_given(name, value),
            parsed_version.conventions.engine,
        )
        for name, value in revision.parameters.items()
        if name in revision.explicit and name in parsed_version.settable.keys() - without
        if value is not None
    }


def spec_for(
    instance: Instance, revision: Revision, parsed_version: ParsedVersion, preserved: set[str]
) -> InstanceSpec:
    """Return the spec for a revision, with the current values of the `preserved` parameters."""
    spec = instance.spec
    # A password inside a chart's map would be lost with the map.
    present = chart_secrets.separated(parsed_version, spec.parameters, InstanceStatus())
    parameters = explicit_values(revision, parsed_version, preserved)
    parameters |= {
        name: present[name]
        for name in preserved & present.keys() & parsed_version.parameters.keys()
    }
    if revision.operator_version_key == instance.operator_version_key:
        return spec.replace(parameters=parameters)
    namespace = "" if revision.namespace == instance.metadata.namespace else revision.namespace
    reference = Reference(name=revision.operator_version, namespace=namespace)
    return spec.replace(operator_version=reference, parameters=parameters)
