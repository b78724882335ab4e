"""Builds the Instance that a command would write, and rejects it if the controller would."""

from collections.abc import Collection

from kudo_py.api import well_known
from kudo_py.api.base import Json, Metadata, Reference
from kudo_py.api.instance import Instance, InstanceSpec
from kudo_py.api.names import NAME_RULE, is_valid_name
from kudo_py.api.revisions import Revision
from kudo_py.api.runs import Cause
from kudo_py.cli.output.text import warn
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, public_digest, resolve
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.validation import why_not_runnable
from kudo_py.errors import KudoError, suggest
from kudo_py.packages.values.chart_extras import has_extra
from kudo_py.packages.values.chart_flags import containing_parameter
from kudo_py.packages.values.parameters import updated_parameters, value_warnings
from kudo_py.packages.versions import parse_version


def prepare_install(
    name: str | None, parsed_version: ParsedVersion, given: Json
) -> tuple[Instance, DesiredState]:
    """Return a new Instance with the given parameters, and its desired state."""
    name = name or f"{parsed_version.spec.operator.name}-instance"
    if not is_valid_name(name):
        raise KudoError(f'"{name}" cannot name an Instance. {NAME_RULE} Set it with --instance.')
    fixed = {
        each.name: each.default
        for each in parsed_version.spec.parameters
        if parsed_version.conventions.writes_immutable_defaults
        if each.immutable and each.default is not None
    }
    labels = {well_known.OPERATOR: parsed_version.spec.operator.name}
    instance = Instance(
        metadata=Metadata(name=name, namespace=parsed_version.namespace, labels=labels),
        spec=InstanceSpec(operator_version=Reference(name=parsed_version.name), parameters=fixed),
    )
    return prepare_update(instance, parsed_version, given)


def prepare_update(
    instance: Instance, parsed_version: ParsedVersion, given: Json, unset: Collection[str] = ()
) -> tuple[Instance, DesiredState]:
    """Return the Instance with parameters set and unset, and its desired state."""
    declared, stored = parsed_version.parameters, instance.spec.parameters
    _reject_values_from_secrets(instance, parsed_version, [*given, *unset])
    spec = instance.spec.replace(parameters=_merge_values(parsed_version, stored, given, unset))
    instance = instance.replace(spec=spec)
    desired = resolve(instance, parsed_version)
    if isinstance(desired, Blocker):
        raise KudoError(desired.message)
    # The controller tolerates some names that no template can read. Here they are likely typos.
    named = [*given, *(name for name in unset if name not in stored)]
    named = [name for name in named if not containing_parameter(parsed_version, name)]
    named = [
        name for name in named if not (has_extra(stored, name) or has_extra(spec.parameters, name))
    ]
    if unknown := next((name for name in named if name not in parsed_version.settable), None):
        raise KudoError(
            f'{parsed_version} has no parameter "{unknown}". {suggest(unknown, declared)}'
        )
    return instance, desired


def _reject_values_from_secrets(
    instance: Instance, parsed_version: ParsedVersion, names: list[str]
) -> None:
    """Reject a change to a parameter whose value comes from parametersFrom.

    Taking it out of parametersFrom instead would lose the rest of a map, and its passwords.
    """
    spec = instance.spec
    keys = {each.name: each.secret_key_ref for each in spec.parameters_from}
    for name in names:
        whole = home[0].name if (home := containing_parameter(parsed_version, name)) else name
        if (key := keys.get(whole)) and whole not in spec.parameters:
            raise KudoError(
                f'Parameter "{whole}" comes from the key "{key.key}" of Secret "{key.name}", '
                "through parametersFrom. Change it there."
            )


def prepare_upgrade(
    instance: Instance,
    old: ParsedVersion,
    new: ParsedVersion,
    given: Json,
    last_completed: ParsedVersion | None = None,
) -> tuple[Instance, DesiredState]:
    """Return the Instance at a higher version, and its desired state.

    The values of parameters that the new version does not have are dropped.

    Until an upgrade completes, the Instance is still at the version that last did. So it may try
    again, go back to that one, or go to any that is higher than it.
    """
    values, completed = instance.spec.parameters, instance.status.completed
    if completed and is_mid_upgrade(instance):
        known = new.name in (instance.spec.operator_version.name, completed.operator_version)
        problem = "" if known else _why_not_an_upgrade(last_completed or old, new)
        removed = _removed_by_upgrade(instance, completed, old)
        values = {name: new.as_given(name, value) for name, value in removed.items()} | values
    else:
        problem = _why_not_an_upgrade(old, new)
    if problem := problem or why_not_runnable(new, new.upgrade_plan):
        raise KudoError(f'Cannot upgrade Instance "{instance.metadata.name}". {problem}')
    return prepare_version_change(
        instance.replace(spec=instance.spec.replace(parameters=values)), new, given
    )


def prepare_version_change(
    instance: Instance, new: ParsedVersion, given: Json
) -> tuple[Instance, DesiredState]:
    """Return the Instance at any OperatorVersion, higher or not, and its desired state."""
    values = instance.spec.parameters
    kept = {name: value for name, value in values.items() if name in new.settable}
    spec = instance.spec.replace(operator_version=Reference(name=new.name), parameters=kept)
    return prepare_update(instance.replace(spec=spec), new, given)


def is_mid_upgrade(instance: Instance) -> bool:
    """Return whether an upgrade has been requested and has not completed."""
    completed, attempt = instance.status.completed, instance.status.attempted
    if completed and completed.operator_version_key != instance.operator_version_key:
        return True
    return attempt is not None and attempt.cause is Cause.UPGRADE


def plan_to_retry(instance: Instance, desired: DesiredState) -> str | None:
    """Return the plan that failed for this same desired state. It runs again only on request."""
    attempt = instance.status.attempted
    if attempt and attempt.failure and public_digest(attempt.digest) == desired.revision.digest:
        return attempt.remaining[0]
    return None


def _removed_by_upgrade(instance: Instance, completed: Revision, old: ParsedVersion) -> Json:
    """Return the explicit values that an unfinished upgrade has dropped from the spec.

    If the spec's OperatorVersion is gone, any value that is missing may have been dropped.
    """
    elsewhere = {*completed.secret, *(each.name for each in instance.spec.parameters_from)}
    carried_over = old.settable if old.key == instance.operator_version_key else ()
    return {
        name: value
        for name, value in completed.parameters.items()
        if name in completed.explicit and name not in carried_over and name not in elsewhere
    }


def _why_not_an_upgrade(old: ParsedVersion, new: ParsedVersion) -> str:
    if old.spec.operator.name != new.spec.operator.name:
        return (
            f'It runs the operator "{old.spec.operator.name}", and the package is '
            f'"{new.spec.operator.name}". Check the folder and --instance.'
        )
    before, after = parse_version(old.spec.version), parse_version(new.spec.version)
    if before is None or after is None:
        return (
            f'Its version "{old.spec.version}" cannot be compared with "{new.spec.version}". Use '
            "`kudo install --skip-instance`, then set spec.operatorVersion.name with kubectl."
        )
    if after <= before:
        return (
            f"It is at version {old.spec.version}, and the package's {new.spec.version} is not "
            "higher. Raise operatorVersion, or use `kudo update` to change only parameters."
        )
    return ""


def _merge_values(
    parsed_version: ParsedVersion, stored: Json, given: Json, unset: Collection[str]
) -> Json:
    """Return the parameters to store, and warn about values that look like mistakes."""
    values = updated_parameters(parsed_version, stored, given, unset)
    for warning in value_warnings(parsed_version, given):
        warn(warning)
    return values
