"""`semverCompare` by the rules of Masterminds/semver 1.5, which differ from those of version 3."""

import re

from gotpl.funcs.sprig.semver import Version, semver

from kudo_py.render.errors import UsageError

_PART = r"[0-9]+|[xX*]"
_TERM = re.compile(
    rf"\s*(?P<operator>[<>!]?=|=[<>]|~>|[<>~^]|)\s*v?(?P<major>{_PART})(\.(?P<minor>{_PART}))?"
    rf"(\.(?P<patch>{_PART}))?(?P<prerelease>-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?\s*"
)
_HYPHEN_RANGE = re.compile(r"([^\s,|]+)\s+-\s+([^\s,|]+)")
_SYNONYMS = {"": "=", "=>": ">=", "=<": "<=", "~>": "~"}
_WILDCARDS = ("x", "X", "*")


def satisfies(constraint: str, text: str) -> bool:
    alternatives = [
        [_term(each) for each in alternative.split(",")]
        for alternative in _HYPHEN_RANGE.sub(r">=\1,<=\2", constraint).split("||")
    ]
    version = semver(text)
    return any(all(_matches(term, version) for term in terms) for terms in alternatives)


def _term(text: str) -> re.Match[str]:
    if not (term := _TERM.fullmatch(text)):
        raise UsageError('this is not a range of versions. Write one such as ">=1.2, <3 || ^4".')
    return term


def _matches(term: re.Match[str], version: Version) -> bool:
    bound, fixed = _bound(term)
    operator = _SYNONYMS.get(term["operator"], term["operator"])
    if operator == "!=" and not fixed:
        return version != bound
    if version.Prerelease() and not bound.Prerelease():
        return False
    actual, wanted = (version.Major, version.Minor), (bound.Major, bound.Minor)
    if fixed and operator == "!=":
        return actual[:fixed] != wanted[:fixed]
    if fixed and operator in ("<", "<="):
        return all(one <= other for one, other in zip(actual[:fixed], wanted, strict=False))
    if operator == "~" or (fixed and operator == "="):
        is_open = bound == Version(0, 0, 0) and (not fixed or term["major"] in _WILDCARDS)
        return version >= bound and (is_open or actual[: fixed or 2] == wanted[: fixed or 2])
    if operator == "^":
        return version >= bound and version.Major == bound.Major
    order = version.Compare(bound)
    return "=><"[order] in operator


def _bound(term: re.Match[str]) -> tuple[Version, int]:
    """Return the term's version and, with a wildcard, how many of its numbers count.

    "1" is "1.x", but "1.2" is "1.2.0".
    """
    major, minor, patch = term["major"], term["minor"], term["patch"] or "0"
    if major in _WILDCARDS:
        return Version(0, 0, 0), 2
    if minor is None or minor in _WILDCARDS:
        numbers, fixed = major, 1
    elif patch in _WILDCARDS:
        numbers, fixed = f"{major}.{minor}", 2
    else:
        numbers, fixed = f"{major}.{minor}.{patch}", 0
    return semver(numbers + (term["prerelease"] or "")), fixed
