"""Checks whether one set of RBAC rules includes everything that another grants."""

from collections.abc import Iterator
from itertools import product

from kudo_py.api.base import Json
from kudo_py.kube import Kind


def rules_to_manage(kind: Kind) -> list[Json]:
    verbs = ["create", "get", "patch", "delete"]
    return [{"apiGroups": [kind.group], "resources": [kind.plural], "verbs": verbs}]


def first_missing_right(held: list[Json], wanted: list[Json]) -> str:
    """Return the first right in `wanted` that `held` lacks, in words, or "" if there is none."""
    for rule in wanted:
        for verb, group, resource in _rights(rule):
            if not any(_grants(each, verb, group, resource) for each in held):
                return f"{verb} {resource}{'.' * bool(group)}{group}"
    return ""


def _rights(rule: Json) -> Iterator[tuple[str, str, str]]:
    """Yield each verb, group and resource of a rule. One from a template may have any shape."""
    fields = [rule.get(key) if isinstance(rule, dict) else None for key in _FIELDS]
    verbs, groups, resources = (each if isinstance(each, list) else [] for each in fields)
    for verb, group, resource in product(verbs, groups, resources):
        yield str(verb), str(group or ""), str(resource)


def _grants(rule: Json, *right: str) -> bool:
    return not rule.get("resourceNames") and all(
        {value, "*"} & set(rule.get(key, ())) for key, value in zip(_FIELDS, right, strict=True)
    )


_FIELDS = ("verbs", "apiGroups", "resources")
