"""Which shard an Instance is assigned to, and which shard holds it now.

A user sets the key. Only the shard that the holder label names acts on the Instance, and that label
is changed only under that shard's Lease. So two shards never act on it at once.
"""

import re
from collections.abc import Iterable, Mapping

from kudo_py.api import well_known
from kudo_py.api.base import Json

DEFAULT = ""
"""The shard of a controller without `--shard`. It holds the Instances with no label."""

# Short enough for the name of a Service, after "kudo-controller-".
_KEY = re.compile(r"[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?")
KEY_RULE = "up to 40 lower-case letters, digits and inner hyphens"

_DEFAULT_LEASE, _LEASE_PREFIX = "kudo-controller", "kudo-shard-"
_NO_SHARD = "-"


def is_key(text: str) -> bool:
    return bool(_KEY.fullmatch(text))


def assigned_shard(labels: Mapping[str, str]) -> str:
    """Return the shard that the key label asks for."""
    return labels.get(well_known.SHARD_KEY, DEFAULT)


def holder_of(labels: Mapping[str, str]) -> str:
    """Return the shard that holds the Instance.

    To a selector an empty label is not an absent one, so no shard sees such an Instance.
    """
    return (
        (labels[well_known.SHARD_HOLDER] or _NO_SHARD)
        if well_known.SHARD_HOLDER in labels
        else DEFAULT
    )


def holder_selector(shard: str) -> str:
    """Return the label selector for the Instances that this shard holds."""
    return f"{well_known.SHARD_HOLDER}={shard}" if shard else f"!{well_known.SHARD_HOLDER}"


def handover_selector(shard: str) -> str:
    """Return the label selector for the Instances assigned here and held by another shard."""
    key, holder = well_known.SHARD_KEY, well_known.SHARD_HOLDER
    return f"{key}={shard},{holder}!={shard}" if shard else f"!{key},{holder}"


def other_holders_selector(shards: Iterable[str]) -> str:
    """Return the label selector for what neither the default shard nor any of these holds."""
    holder, keys = well_known.SHARD_HOLDER, ",".join(sorted(filter(is_key, shards)))
    return f"{holder},{holder} notin ({keys})" if keys else holder


def handover_patch(shard: str, version: str) -> Json:
    """Return the merge patch that hands an Instance to a shard, at that resourceVersion only."""
    return {
        "metadata": {"resourceVersion": version, "labels": {well_known.SHARD_HOLDER: shard or None}}
    }


def inherited_labels(labels: Mapping[str, str]) -> dict[str, str]:
    """Return the shard label that an Instance inherits from its parent or its typed object."""
    return {well_known.SHARD_KEY: key} if (key := assigned_shard(labels)) else {}


def lease_of(shard: str) -> str:
    return _LEASE_PREFIX + shard if shard else _DEFAULT_LEASE


def shard_of(lease: str) -> str | None:
    """Return the shard that a Lease is for, or None if it is not a controller's."""
    if lease == _DEFAULT_LEASE:
        return DEFAULT
    return lease.removeprefix(_LEASE_PREFIX) if lease.startswith(_LEASE_PREFIX) else None


def display_name(shard: str) -> str:
    """Return the shard's name as messages give it."""
    return f'shard "{shard}"' if shard else "the default shard"


def missing_shard_advice(shard: str) -> str:
    """Return the advice for an Instance that is assigned to a shard which is not running."""
    if shard and not is_key(shard):
        return f"A key has {KEY_RULE}: correct the label {well_known.SHARD_KEY}."
    flag = f"--shard {shard}" if shard else "--leader-elect"
    return f"Start `kudo controller {flag}`, or correct the label {well_known.SHARD_KEY}."
