"""Finds and checks an OperatorVersion's own health rules."""

from collections.abc import Iterator

from kudo_py.api.operator_version import HealthRule, OperatorVersionSpec


def index_for(spec: OperatorVersionSpec, group: str, kind: str) -> int | None:
    """Return the index of the rule for this kind, if there is one."""
    matches = (at for at, rule in enumerate(spec.health) if subject_of(rule) == (group, kind))
    return next(matches, None)


def problems(spec: OperatorVersionSpec) -> Iterator[tuple[int, str]]:
    """Yield the index and the problem of each invalid rule."""
    subjects = set()
    for index, rule in enumerate(spec.health):
        if not (rule.api_version and rule.kind and rule.healthy):
            yield index, f"Health rule {index + 1} needs `apiVersion`, `kind` and `healthy`."
        elif subject_of(rule) in subjects:
            yield index, f"There are two health rules for {rule.kind}. Join them."
        subjects.add(subject_of(rule))


def subject_of(rule: HealthRule) -> tuple[str, str]:
    """Return the API group and the kind that the rule is for."""
    return rule.api_version.rpartition("/")[0], rule.kind
