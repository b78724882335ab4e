"""Reading the API server's reasons for rejecting a write."""

import re

from kudo_py.api.progress import ObjectRef

# Kubernetes' own wordings, and the usual ones of CEL rules and webhooks.
_IMMUTABLE = re.compile(
    r"immutable|(may|must|can) ?not (be )?(change|update|modif)|updates to .* are forbidden", re.I
)
_FIELD_ERROR = re.compile(
    r"(?:is invalid: \[?|, )([\w.\[\]/*-]+): (?:Invalid value|Forbidden|Required value)"
)
_QUOTA = re.compile(r"exceeded quota: .*?, requested: (\S+), used")
_MEASURED = ("cpu", "memory", "storage", "requests.", "limits.", "hugepages-")
_COLLISION = re.compile(r"already|exceeded quota|conflict|duplicate|overlap", re.I)


def says_immutable(message: str) -> bool:
    return bool(_IMMUTABLE.search(message))


def fields_in(message: str) -> list[str]:
    """Return the paths of the fields that a validation error is about."""
    return list(dict.fromkeys(_FIELD_ERROR.findall(message)))


def exceeds_quota(message: str) -> bool:
    """Return whether a quota rejected the write.

    Quota is checked last, so an object that only exceeds it is valid.
    """
    return bool(_QUOTA.search(message))


def is_for_predecessor(message: str, ref: ObjectRef) -> bool:
    """Return whether a new object is rejected only for a place that the old one will give up.

    That is a place in a quota's count, or as the default PriorityClass.
    """
    if f"{ref.kind} {ref.name} is already marked as default" in message:
        return True
    found = _QUOTA.search(message)
    amounts = [each.partition("=") for each in found[1].split(",")] if found else []
    return bool(amounts) and all(
        amount == "1" and not any(word in name for word in _MEASURED) for name, _, amount in amounts
    )


def cannot_expand(message: str) -> bool:
    return "only dynamically provisioned pvc can be resized" in message


def is_allocated(message: str) -> bool:
    """Return whether a Service asks for a port or an address that another has."""
    return "is already allocated" in message


def may_be_collision(message: str) -> bool:
    return bool(_COLLISION.search(message))
