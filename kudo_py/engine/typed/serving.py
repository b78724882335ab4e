"""Which OperatorVersions get the kind that they ask for."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from kudo_py.api.status import KIND_SERVED, Condition, Truth
from kudo_py.engine.base.condition_builder import ConditionDraft, build_conditions, transition_times
from kudo_py.engine.base.limits import clipped
from kudo_py.engine.spec import validation
from kudo_py.engine.spec.declarations import custom_resource
from kudo_py.engine.spec.declarations.custom_resource import custom_resource_of
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed.definition import Definition
from kudo_py.engine.typed.manifest import crd_name
from kudo_py.engine.typed.spec_schema import Specs, misfits
from kudo_py.errors import listing

SERVED, NOT_SHARED, TAKEN = "Served", "NotShared", "KindTaken"


class ServingDecision(NamedTuple):
    """Whether an OperatorVersion serves its kind, as the reason and message of `KindServed`."""

    reason: str
    message: str
    culprits: tuple[str, ...] = ()
    """The objects that do not fit. They stay out of the status, which everyone may read."""

    def __str__(self) -> str:
        return f"{self.message} See {listing(self.culprits)}." if self.culprits else self.message


def conditions_for(
    version: ParsedVersion, decision: ServingDecision, now: datetime
) -> tuple[Condition, ...]:
    """Return the conditions of an OperatorVersion that report this decision."""
    truth: Truth = "True" if decision.reason == SERVED else "False"
    draft = ConditionDraft(KIND_SERVED, truth, decision.reason, clipped(decision.message))
    since = transition_times(version.status.conditions)
    return build_conditions([draft], since, now, version.generation)


def condition_of(version: ParsedVersion) -> Condition | None:
    return next((each for each in version.status.conditions if each.type == KIND_SERVED), None)


def present_condition(version: ParsedVersion) -> Condition | None:
    """Return its `KindServed` condition, or None if that describes an earlier generation."""
    condition = condition_of(version)
    return condition if condition and condition.observed_generation == version.generation else None


def is_served(version: ParsedVersion) -> bool:
    condition = present_condition(version)
    return condition is not None and condition.status == "True"


def is_shared(namespace: str, shared: frozenset[str] | None) -> bool:
    return shared is None or namespace in shared


def served(version: ParsedVersion) -> ServingDecision:
    request = custom_resource_of(version)
    return ServingDecision(
        SERVED, f"Objects of the kind {request.kind} ({crd_name(request)}) can use it."
    )


def rejection_of(
    version: ParsedVersion, shared: frozenset[str] | None, others: Collection[Definition]
) -> ServingDecision | None:
    """Return why it cannot serve its kind, as far as is known without reading stored objects."""
    request = custom_resource_of(version)
    if not is_shared(version.namespace, shared):
        return ServingDecision(
            NOT_SHARED,
            f'Namespace "{version.namespace}" is not shared, so this version does not serve the '
            f"kind {request.kind}. Instances can use it.",
        )
    faults = [*validation.declaration_faults(version), *custom_resource.faults(version)]
    if faults:
        messages = listing((fault.message for fault in faults), limit=3, separator=" ")
        return ServingDecision(validation.INVALID_OPERATOR_VERSION, messages)
    namesakes = (
        each
        for each in others
        if each.name == crd_name(request) or each.kind.lower() == request.kind.lower()
    )
    return next(filter(None, (_clash(version, each) for each in namesakes)), None)


def _clash(version: ParsedVersion, other: Definition) -> ServingDecision | None:
    request = custom_resource_of(version)
    if not other.operator:
        return foreign_crd(other.name)
    if other.operator != version.spec.operator.name:
        return ServingDecision(
            TAKEN,
            f'The kind {other.kind} ({other.name}) belongs to the operator "{other.operator}". '
            "Choose another in `customResource`.",
        )
    if (other.kind, other.plural) != (request.kind, request.plural):
        return ServingDecision(
            TAKEN,
            f'The operator\'s CRD has the kind "{other.kind}" and the plural "{other.plural}", '
            "and neither can change without the other. Use these in `customResource`.",
        )
    return None


def foreign_crd(name: str, detail: str = "a CRD of that name exists") -> ServingDecision:
    """Return the decision for a kind whose name another CRD has."""
    advice = "Choose another kind in `customResource`, or remove that CRD."
    return ServingDecision(
        TAKEN, f"{name} clashes with a CRD that is not KUDO's: {detail}. {advice}"
    )


def incompatible(
    versions: Sequence[ParsedVersion], present: Definition, stored: Specs, *, discreet: bool = False
) -> dict[tuple[str, str], ServingDecision]:
    """Return the versions that would invalidate stored objects.

    `versions` are newest first. Only one that would come to describe the kind can be rejected.
    """
    refused = {}
    for version in versions:
        found = (
            [] if is_served(version) else [*misfits(version, present, stored, discreet=discreet)]
        )
        if not found:
            break
        culprits = tuple(sorted({each.culprit for each in found}))
        problems = listing(sorted({each.problem for each in found}), limit=3, separator=" ")
        count = f"{len(culprits)} stored object{'s' * (len(culprits) > 1)}"
        refused[version.key] = ServingDecision(
            "Incompatible",
            f"It would invalidate {count} of the kind {present.kind}: {problems} "
            "Change the objects first, or the version.",
            culprits,
        )
    return refused
