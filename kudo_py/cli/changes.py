"""The Instance that a command would write, refused here if the controller would refuse it."""

from kudo_py.api import marks
from kudo_py.api.base import Json, Metadata, Reference
from kudo_py.api.instance import Instance, InstanceSpec
from kudo_py.cli.local import accept_values
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.target import Obstacle, Target, resolve
from kudo_py.errors import KudoError, suggest
from kudo_py.packages.versions import NAME_RULE, is_valid_name, parse_version


def installed(name: str | None, blueprint: Blueprint, given: Json) -> tuple[Instance, Target]:
    name = name or f"{blueprint.spec.operator.name}-instance"
    if not is_valid_name(name):
        raise KudoError(f'"{name}" cannot name an Instance. {NAME_RULE} Set it with --instance.')
    labels = {marks.OPERATOR: blueprint.spec.operator.name}
    instance = Instance(
        metadata=Metadata(name=name, namespace=blueprint.namespace, labels=labels),
        spec=InstanceSpec(operator_version=Reference(name=blueprint.name)),
    )
    return updated(instance, blueprint, given)


def updated(instance: Instance, blueprint: Blueprint, given: Json) -> tuple[Instance, Target]:
    declared = blueprint.parameters
    values = accept_values(blueprint, given)
    spec = instance.spec.but(parameters=instance.spec.parameters | values)
    instance = instance.but(spec=spec)
    target = resolve(instance, blueprint)
    if isinstance(target, Obstacle):
        raise KudoError(target.message)
    # The controller puts up with some names that no template can read. Typed here, they are slips.
    if unknown := next((name for name in given if name not in declared), None):
        raise KudoError(f'{blueprint} has no parameter "{unknown}". {suggest(unknown, declared)}')
    return instance, target


def upgraded(
    instance: Instance, old: Blueprint, new: Blueprint, given: Json
) -> tuple[Instance, Target]:
    """Without the values of parameters that the new version does not have."""
    if problem := _why_not_an_upgrade(old, new):
        raise KudoError(f'Cannot upgrade Instance "{instance.metadata.name}". {problem}')
    kept = {
        name: value for name, value in instance.spec.parameters.items() if name in new.parameters
    }
    spec = instance.spec.but(operator_version=Reference(name=new.name), parameters=kept)
    return updated(instance.but(spec=spec), new, given)


def _why_not_an_upgrade(old: Blueprint, new: Blueprint) -> str:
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
