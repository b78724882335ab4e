"""Which OperatorVersions get the kind that they ask for."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from kudo_py.api.status import KIND_SERVED, Condition
from kudo_py.engine.spec import validation
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.typed import declaration
from kudo_py.engine.typed.declaration import request_of
from kudo_py.engine.typed.definition import Definition
from kudo_py.engine.typed.manifest import crd_name
from kudo_py.engine.typed.spec_schema import Specs, misfits
from kudo_py.errors import listing

SERVED, NOT_SHARED, TAKEN = "Served", "NotShared", "KindTaken"


class ClaimDecision(NamedTuple):
    reason: str
    message: str
    culprits: tuple[str, ...] = ()
    """Tenants' objects. They are not for the status, which everyone may read."""

    def __str__(self) -> str:
        return f"{self.message} See {listing(self.culprits)}." if self.culprits else self.message


def condition_of(version: ParsedVersion) -> Condition | None:
    return next((each for each in version.status.conditions if each.type == KIND_SERVED), None)


def present_condition(version: ParsedVersion) -> Condition | None:
    """None until the controller has judged it as it is now."""
    condition = condition_of(version)
    return condition if condition and condition.observed_generation == version.generation else None


def is_served(version: ParsedVersion) -> bool:
    condition = present_condition(version)
    return condition is not None and condition.status == "True"


def is_shared(namespace: str, shared: frozenset[str] | None) -> bool:
    return shared is None or namespace in shared


def served(version: ParsedVersion) -> ClaimDecision:
    request = request_of(version)
    return ClaimDecision(
        SERVED, f"Objects of the kind {request.kind} ({crd_name(request)}) can use it."
    )


def objection(
    version: ParsedVersion, shared: frozenset[str] | None, others: Collection[Definition]
) -> ClaimDecision | None:
    """All that can be said against it without a look at any stored object."""
    request = request_of(version)
    if not is_shared(version.namespace, shared):
        return ClaimDecision(
            NOT_SHARED,
            f'Namespace "{version.namespace}" is not shared, so this version does not serve the '
            f"kind {request.kind}. Instances can use it.",
        )
    faults = [*validation.declaration_faults(version), *declaration.faults(version)]
    if faults:
        messages = listing((fault.message for fault in faults), most=3, separator=" ")
        return ClaimDecision(validation.INVALID_OPERATOR_VERSION, messages)
    rivals = (
        each
        for each in others
        if each.name == crd_name(request) or each.kind.lower() == request.kind.lower()
    )
    return next(filter(None, (_rivalry(version, each) for each in rivals)), None)


def _rivalry(version: ParsedVersion, rival: Definition) -> ClaimDecision | None:
    request = request_of(version)
    if not rival.operator:
        return foreign(rival.name)
    if rival.operator != version.spec.operator.name:
        return ClaimDecision(
            TAKEN,
            f'The kind {rival.kind} ({rival.name}) belongs to the operator "{rival.operator}". '
            "Choose another in `customResource`.",
        )
    if (rival.kind, rival.plural) != (request.kind, request.plural):
        return ClaimDecision(
            TAKEN,
            f'The operator\'s CRD has the kind "{rival.kind}" and the plural "{rival.plural}", '
            "and neither can change without the other. Use these in `customResource`.",
        )
    return None


def foreign(name: str, detail: str = "a CRD of that name exists") -> ClaimDecision:
    advice = "Choose another kind in `customResource`, or remove that CRD."
    return ClaimDecision(TAKEN, f"{name} clashes with a CRD that is not KUDO's: {detail}. {advice}")


def incompatible(
    versions: Sequence[ParsedVersion], present: Definition, stored: Specs, *, discreet: bool = False
) -> dict[tuple[str, str], ClaimDecision]:
    """`versions` are newest first. Only one that would come to describe the kind can be refused."""
    refused = {}
    for version in versions:
        found = (
            [] if is_served(version) else [*misfits(version, present, stored, discreet=discreet)]
        )
        if not found:
            break
        culprits = tuple(sorted({each.culprit for each in found}))
        problems = listing(sorted({each.problem for each in found}), most=3, separator=" ")
        count = f"{len(culprits)} stored object{'s' * (len(culprits) > 1)}"
        refused[version.key] = ClaimDecision(
            "Incompatible",
            f"It would invalidate {count} of the kind {present.kind}: {problems} "
            "Change the objects first, or the version.",
            culprits,
        )
    return refused
