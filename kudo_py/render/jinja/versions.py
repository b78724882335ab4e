"""Filters that read and compare versions as applications and images spell them."""

import re
from typing import Any, NamedTuple

from kudo_py.render.errors import UsageError
from kudo_py.render.jinja.output import plain, text

_VERSION = re.compile(r"[vV]?([0-9]{1,18}(?:\.[0-9]{1,18}){0,5})(?![0-9]|\.[0-9])([-+.~\w]*)")
_STAGES = ("snapshot", "dev", "alpha", "beta", "pre", "rc")
_PRERELEASE = re.compile(rf"[-._~]?({'|'.join(_STAGES)})(?![a-z])[-._]?([0-9]{{0,18}})", re.I)
_RELEASE = len(_STAGES), 0
_TERM = re.compile(r"([<>!=]=|[<>=]?)([vV]?[0-9].*)")
_ORDERS = {
    "": (0,),
    "=": (0,),
    "==": (0,),
    "!=": (-1, 1),
    "<": (-1,),
    "<=": (-1, 0),
    ">": (1,),
    ">=": (0, 1),
}


class _Version(NamedTuple):
    numbers: tuple[int, ...]
    suffix: str

    @property
    def stage(self) -> tuple[int, int]:
        """The rank of a prerelease. Any other suffix, such as `-alpine`, is that of a release."""
        found = _PRERELEASE.match(self.suffix)
        return (_STAGES.index(found[1].lower()), int(found[2] or 0)) if found else _RELEASE

    def padded(self, length: int) -> tuple[int, ...]:
        return (*self.numbers, *[0] * length)[:length]


def parse_version(value: Any) -> dict[str, Any]:
    """Return a version's `major`, `minor` and `patch` numbers, and its `suffix`."""
    version = _parsed(value)
    major, minor, patch = version.padded(3)
    return {"major": major, "minor": minor, "patch": patch, "suffix": version.suffix}


def compare_version(value: Any, other: Any) -> int:
    """Return -1, 0 or 1 as the version is older than the other, the same, or newer."""
    return _order(_parsed(value), _parsed(other))


def version_matches(value: Any, ranges: Any) -> bool:
    """Return whether the version is in a range such as `>=16.2, <18 || 19`."""
    version = _parsed(value)
    alternatives = [list(map(_term, each.split(","))) for each in _as_text(ranges).split("||")]
    return any(
        all(_order_in_series(version, bound) in orders for orders, bound in terms)
        for terms in alternatives
    )


def _as_text(value: Any) -> str:
    if isinstance(plain(value), float):
        raise UsageError("a version must be text, since the number 1.10 is 1.1. Quote it.")
    return text(value)


def _parsed(value: Any) -> _Version:
    if not (found := _VERSION.fullmatch(_as_text(value).strip())):
        raise UsageError(
            'this is not a version. One starts with a number, as "17.2" and "v1.2.3-alpine" do.'
        )
    return _Version(tuple(map(int, found[1].split("."))), found[2])


def _term(written: str) -> tuple[tuple[int, ...], _Version]:
    found = _TERM.fullmatch("".join(written.split(maxsplit=1)).strip())
    parts = _VERSION.fullmatch(found[2]) if found else None
    # Only a prerelease counts as a suffix here, so that "1.x" is not taken for "1".
    if not (found and parts) or (parts[2] and not _PRERELEASE.match(parts[2])):
        raise UsageError('this is not a range of versions. Write one such as ">=16.2, <18 || 19".')
    return _ORDERS[found[1]], _parsed(found[2])


def _order(one: _Version, other: _Version) -> int:
    length = max(len(one.numbers), len(other.numbers))
    left, right = (one.padded(length), one.stage), (other.padded(length), other.stage)
    return (left > right) - (left < right)


def _order_in_series(version: _Version, bound: _Version) -> int:
    """Compare with a bound. One of one or two numbers stands for all that start with them."""
    if len(bound.numbers) < 3 and bound.stage == _RELEASE:
        version = _Version(version.numbers[: len(bound.numbers)], "")
    return _order(version, bound)
