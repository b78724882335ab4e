"""Which shard an Instance is meant for, and which has it.

A user sets the key. Only the shard that the holder label names acts on the Instance, and that
label is changed only under that shard's Lease. So a move has no moment with two actors.
"""

import re
from collections.abc import Iterable, Mapping

from kudo_py.api import well_known
from kudo_py.api.base import Json

DEFAULT = ""
"""The shard of a controller without `--shard`. It has what bears no label."""

# Short enough for the name of a Service, after "kudo-controller-".
_KEY = re.compile(r"[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?")
KEY_RULE = "up to 40 lower-case letters, digits and inner hyphens"

_DEFAULT_LEASE, _LEASE_PREFIX = "kudo-controller", "kudo-shard-"
_NOBODY = "-"


def is_key(text: str) -> bool:
    return bool(_KEY.fullmatch(text))


def meant_for(labels: Mapping[str, str]) -> str:
    return labels.get(well_known.SHARD_KEY, DEFAULT)


def holder_of(labels: Mapping[str, str]) -> str:
    """To a selector an empty label is not an absent one, so no shard sees such an Instance."""
    return (
        (labels[well_known.SHARD_HOLDER] or _NOBODY)
        if well_known.SHARD_HOLDER in labels
        else DEFAULT
    )


def held_by(shard: str) -> str:
    """A label selector."""
    return f"{well_known.SHARD_HOLDER}={shard}" if shard else f"!{well_known.SHARD_HOLDER}"


def owed_to(shard: str) -> str:
    """A label selector: what is meant for this shard, and held by another."""
    key, holder = well_known.SHARD_KEY, well_known.SHARD_HOLDER
    return f"{key}={shard},{holder}!={shard}" if shard else f"!{key},{holder}"


def held_by_none_of(shards: Iterable[str]) -> str:
    """A label selector: what is held neither by the default shard nor by any of these."""
    holder, keys = well_known.SHARD_HOLDER, ",".join(sorted(filter(is_key, shards)))
    return f"{holder},{holder} notin ({keys})" if keys else holder


def handing_to(shard: str, version: str) -> Json:
    """A merge patch, for the Instance at that version only."""
    return {
        "metadata": {"resourceVersion": version, "labels": {well_known.SHARD_HOLDER: shard or None}}
    }


def key_in(labels: Mapping[str, str]) -> dict[str, str]:
    """What an Instance takes from its parent or its typed object."""
    return {well_known.SHARD_KEY: key} if (key := meant_for(labels)) else {}


def lease_of(shard: str) -> str:
    return _LEASE_PREFIX + shard if shard else _DEFAULT_LEASE


def shard_of(lease: str) -> str | None:
    if lease == _DEFAULT_LEASE:
        return DEFAULT
    return lease.removeprefix(_LEASE_PREFIX) if lease.startswith(_LEASE_PREFIX) else None


def title(shard: str) -> str:
    return f'shard "{shard}"' if shard else "the default shard"


def how_to_reach(shard: str) -> str:
    """For an Instance that is meant for a shard which is not running."""
    if shard and not is_key(shard):
        return f"A key has {KEY_RULE}: correct the label {well_known.SHARD_KEY}."
    flag = f"--shard {shard}" if shard else "--leader-elect"
    return f"Start `kudo controller {flag}`, or correct the label {well_known.SHARD_KEY}."
