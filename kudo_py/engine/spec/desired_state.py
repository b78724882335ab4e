"""Resolves an Instance's spec against its OperatorVersion and its status into a desired state."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from kudo_py.api.instance import Instance
from kudo_py.api.revisions import Revision
from kudo_py.api.status import FixedValue, InstanceStatus
from kudo_py.engine.base.canonical import digest_of, same
from kudo_py.engine.base.limits import MAX_PARAMETER_BYTES
from kudo_py.engine.parameters.chart_values import IMPLICIT
from kudo_py.engine.parameters.values import BadValueError, shown
from kudo_py.engine.secrets.sealing import is_sealed, keyed_digest
from kudo_py.engine.spec import chart_secrets, oversize, validation
from kudo_py.engine.spec.declarations import schedules
from kudo_py.engine.spec.external_values import (
    ExternalValues,
    placeholder_value,
    secret_names,
    source_problems,
    supplied_names,
)
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.errors import listing, suggest

INVALID_SPEC = "InvalidSpec"

_UNREAD = {"kudo.dev/unread": True}


@dataclass(frozen=True)
class DesiredState:
    """An OperatorVersion, and the checked values to run it with."""

    parsed_version: ParsedVersion
    revision: Revision
    unread: frozenset[str] = frozenset()
    """The parameters that hold a placeholder, because their values were not supplied."""
    supplied: frozenset[str] = frozenset()
    """The parameters whose values are not written in the spec."""
    from_secrets: frozenset[str] = frozenset()
    """The supplied parameters that come from a Secret."""

    @property
    def immutable_parameters(self) -> dict[str, FixedValue]:
        values, explicit = self.revision.parameters, self.revision.explicit
        return {
            name: FixedValue(
                value=values[name], explicit=name in explicit, secret=name in self.revision.secret
            )
            for name, parameter in self.parsed_version.parameters.items()
            if parameter.immutable
        }


@dataclass(frozen=True)
class Blocker:
    """Why the Instance cannot go on. It is `stalled` if only a person can change that."""

    reason: str
    message: str
    stalled: bool = True


def resolve(
    instance: Instance,
    parsed_version: ParsedVersion | None,
    external_values: ExternalValues | Blocker | None = None,
) -> DesiredState | Blocker:
    """Return the desired state, or the blocker for an invalid spec.

    Without `external_values`, the values that cannot be known are taken to be valid.
    """
    namespace, name = instance.operator_version_key
    given = {key: value for key, value in instance.spec.parameters.items() if value is not None}
    if problem := _too_large(given):
        return Blocker(INVALID_SPEC, problem)
    if not name:
        return Blocker(INVALID_SPEC, "Set spec.operatorVersion.name to an OperatorVersion's name.")
    if parsed_version is None:
        message = f'Waiting for OperatorVersion "{name}" to be created in namespace "{namespace}".'
        return Blocker(validation.INVALID_OPERATOR_VERSION, message, stalled=False)
    faults = validation.blocking_faults(parsed_version)
    if instance.status.completed is None:
        faults += validation.deploy_faults(parsed_version)
    if faults:
        messages = listing((fault.message for fault in faults), limit=3, separator=" ")
        return Blocker(faults[0].reason, f"{parsed_version} is invalid. {messages}")

    given = chart_secrets.separated(parsed_version, given, instance.status)
    supplied, secret = (
        supplied_names(instance, parsed_version),
        secret_names(instance, parsed_version),
    )
    known = external_values.values if isinstance(external_values, ExternalValues) else {}
    given |= {each: known.get(each, _UNREAD) for each in supplied}
    values, problems = _values(parsed_version, given, instance.status, secret)
    problems = [*source_problems(instance), *problems]
    readable = {name: value for name, value in values.items() if given.get(name) is not _UNREAD}
    problems += schedules.value_problems(parsed_version, readable, secret)
    if not validation.LABEL_VALUE.fullmatch(instance.metadata.name):
        problems.append("An Instance's name is used as a label. Choose at most 63 characters.")
    if problems:
        return Blocker(INVALID_SPEC, listing(problems, limit=5, separator=" "))
    if isinstance(external_values, Blocker):
        return external_values
    hidden = {each: values[each] for each in (*secret, *supplied) if each in values}
    digest = digest_of([namespace, name, parsed_version.content, values | dict.fromkeys(hidden)])
    revision = Revision(
        digest=f"{digest}.{keyed_digest(external_values.key, hidden)[:16]}"
        if external_values and hidden
        else digest,
        secret=tuple(sorted(secret)),
        namespace=namespace,
        operator_version=name,
        content=parsed_version.content,
        parameters=values,
        explicit=tuple(sorted(given)),
    )
    names = frozenset(supplied)
    from_outputs = {each.name for each in instance.spec.parameters_from if each.output_ref}
    target = DesiredState(
        parsed_version, revision, names - known.keys(), names, names - from_outputs
    )
    if problem := _dead_trigger(target, instance.status.completed):
        return Blocker(INVALID_SPEC, problem)
    return target


def public_digest(digest: str) -> str:
    """Return the part of a revision's digest that does not depend on secret or external values."""
    return digest.partition(".")[0]


def with_recorded_digest(target: DesiredState, instance: Instance) -> DesiredState:
    """Take the secret part of the digest from the status. Only the controller can compute it."""
    latest = instance.status.attempted or instance.status.completed
    if latest and is_observed(instance) and public_digest(latest.digest) == target.revision.digest:
        return replace(target, revision=target.revision.replace(digest=latest.digest))
    return target


def changed_parameters(before: Revision, after: Revision) -> list[str]:
    """Return the parameters that either revision sets explicitly and whose values differ."""
    if before.digest == after.digest:
        return []
    # A default that changed is an edit of the OperatorVersion, not of the Instance.
    explicit = {*before.explicit, *after.explicit}
    # A chart's implicit parameters are absent unless set, so unsetting one is a change too.
    unset = dict.fromkeys(before.parameters.keys() & IMPLICIT.keys() - after.parameters.keys())
    values = after.parameters | unset if before.content == after.content else after.parameters
    return [
        name
        for name, value in values.items()
        if name in explicit and not same(value, before.parameters.get(name))
    ]


def is_observed(instance: Instance) -> bool:
    """Return whether the status describes the present spec."""
    return instance.status.observed_generation >= instance.metadata.generation


def _values(
    parsed_version: ParsedVersion, given: dict[str, Any], status: InstanceStatus, secret: set[str]
) -> tuple[dict[str, Any], list[str]]:
    if problem := _too_large(given):
        return {}, [problem]
    values: dict[str, Any] = {}
    problems = list(_undeclared(parsed_version, given, status))
    implicit = parsed_version.settable.keys() - parsed_version.parameters.keys()
    for name in (*parsed_version.parameters, *sorted(implicit & given.keys())):
        try:
            values[name] = _value(parsed_version, name, given, status, secret=name in secret)
        except BadValueError as error:
            problems.append(f'Parameter "{name}" {error}')
    if problem := _too_large(values):
        problems.append(problem)
    return values, problems


def _value(
    parsed_version: ParsedVersion,
    name: str,
    given: dict[str, Any],
    status: InstanceStatus,
    *,
    secret: bool,
) -> Any:
    if given.get(name) is _UNREAD:
        return placeholder_value(parsed_version, name, status)
    parameter = parsed_version.settable[name]
    parameter = parameter.replace(secret=True) if secret else parameter
    if name in given or name not in parsed_version.defaults:
        value = parsed_version.value(parameter, given.get(name, parameter.default))
    else:
        value = parsed_version.defaults[name]
    if parameter.required and parameter.default is None and given.get(name, "") == "":
        raise BadValueError("is required. Give it a value.")
    fixed = status.immutable_parameters.get(name)
    is_restored = status.restored_from and fixed and not fixed.explicit
    if not parameter.immutable or not (status.completed or status.inventory or is_restored):
        return value

    if fixed is None:
        if name not in given:
            raise BadValueError(
                f"has become immutable in {parsed_version}. Confirm its value by setting it."
            )
        return value
    if is_sealed(fixed.value):  # Its stored value cannot be read, and may be lost for good.
        return value
    if name not in given and not fixed.explicit:
        return fixed.value
    if not same(value, fixed.value):
        earlier = "its earlier value" if secret or fixed.secret else shown(fixed.value)
        raise BadValueError(f"is immutable. Set it back to {earlier}, or create a new Instance.")
    return value


def _dead_trigger(target: DesiredState, completed: Revision | None) -> str:
    """Return the problem if a changed parameter has a trigger that cannot run.

    A KUDO package may name a trigger that is no plan, as long as its parameter is left alone.
    """
    parsed_version, revision = target.parsed_version, target.revision
    if completed is None or completed.operator_version_key != revision.operator_version_key:
        return ""
    for name in changed_parameters(completed, revision):
        if name in target.unread or is_sealed(completed.parameters.get(name)):
            continue
        trigger = parsed_version.settable[name].trigger
        if trigger and (problem := validation.why_not_runnable(parsed_version, trigger)):
            return f'Parameter "{name}" cannot change, since its trigger cannot run. {problem}'
    return ""


def _undeclared(
    parsed_version: ParsedVersion, given: dict[str, Any], status: InstanceStatus
) -> Iterator[str]:
    if status.completed is None and parsed_version.conventions.accepts_undeclared:
        return
    # An upgrade may drop a parameter, and the controller cannot take its value out of the spec.
    left_over = status.completed.explicit if status.completed else ()
    unknown = sorted(given.keys() - parsed_version.settable.keys() - set(left_over))
    for index, name in enumerate(unknown):
        hint = suggest(name, parsed_version.parameters) if index < 5 else ""  # The rest go unshown.
        yield f'{parsed_version} has no parameter "{name}". {hint}'


def _too_large(values: dict[str, Any]) -> str:
    size = oversize.size_of(values)
    if size <= MAX_PARAMETER_BYTES:
        return ""
    return (
        f"The parameters take {size // 1024} KiB, and the limit is {MAX_PARAMETER_BYTES // 1024} "
        "KiB. Put large data in a ConfigMap or Secret and pass its name."
    )
