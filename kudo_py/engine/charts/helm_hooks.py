"""What Helm means by a chart's objects: which are hooks, in what order, and when they go."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.base.trees import dig, merged
from kudo_py.engine.charts.lookups import OFFLINE
from kudo_py.engine.objects.kinds import group_kind, is_crd_or_namespace
from kudo_py.engine.objects.metadata import keep_annotation
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType

CRDS, RESOURCES, DELETE = "crds", "resources", "delete"
PRE_DELETE, POST_DELETE, TEST = "pre-delete", "post-delete", "test"
HOOKS = (
    "pre-install",
    "post-install",
    "pre-upgrade",
    "post-upgrade",
    PRE_DELETE,
    POST_DELETE,
    TEST,
)
PARTS = (CRDS, RESOURCES, DELETE, *HOOKS)
BEFORE_CREATION, SUCCEEDED, FAILED = "before-hook-creation", "hook-succeeded", "hook-failed"

_ANNOTATIONS = ("metadata", "annotations")
_SELECTORS = ("selector", "matchLabels")


def parts_in(parsed_version: ParsedVersion, plan: str) -> set[str]:
    """Return the parts of the chart that a plan's Helm tasks name."""
    names = (name for _, _, step in steps_of(parsed_version.plans[plan]) for name in step.tasks)
    tasks = filter(None, map(parsed_version.tasks.get, names))
    return {
        part
        for task in tasks
        for part in parsed_version.kind_of(task).names(task, FieldType.CHART_PART)
    }


def events_of(body: Json) -> set[str]:
    """Return the events that it is a hook for, if any."""
    return {TEST if each == "test-success" else each for each in _words(body, "helm.sh/hook")}


def delete_policy(hook: Json) -> set[str]:
    return _words(hook, "helm.sh/hook-delete-policy") or {BEFORE_CREATION}


def hook_order(hook: Json, kinds: Sequence[str]) -> tuple[int, str, int]:
    """Return a key for sorting hooks. `kinds` are in the order in which Helm installs them."""
    weight = str(dig(hook, (*_ANNOTATIONS, "helm.sh/hook-weight")))
    number = int(weight) if re.fullmatch(r"[-+]?[0-9]{1,18}", weight) else 0
    return number, hook["metadata"]["name"], kinds.index(hook["kind"])


def is_awaited(hook: Json) -> bool:
    """Return whether the next hook waits for this one.

    Helm waits only for Jobs and Pods. The next hook may also need a CRD to be established.
    """
    return group_kind(hook) in (("batch", "Job"), ("", "Pod")) or is_crd_or_namespace(hook)


def is_chart_template(parsed_version: ParsedVersion, template: str) -> bool:
    """Return whether the template is the chart's, and not the package's own."""
    return bool(parsed_version.spec.chart) and template not in parsed_version.spec.templates


def is_plain_object(parsed_version: ParsedVersion, template: str, body: Json) -> bool:
    """Return whether it is the chart's, and no hook."""
    return is_chart_template(parsed_version, template) and not events_of(body)


def translated(
    bodies: list[Json], is_spared: Callable[[Json], bool] = lambda body: False
) -> list[Json]:
    """Translate Helm's keep policy into ours, and make selectors match our `heritage` label.

    The selectors of an object that `is_spared` stay as they are.
    """
    labelled = [labels for body in bodies for labels in _label_sets(body)]
    if labelled:
        bodies = [
            each if is_spared(each) else _with_our_heritage(each, labelled) for each in bodies
        ]
    return list(map(_kept_if_asked, bodies))


def may_want_values(problem: str) -> bool:
    """Return whether helm's error is the chart rejecting its values, rather than a mistake."""
    if problem.startswith("values don't meet the specifications"):
        return '"file:///values.schema.json' not in problem  # Named only if it is itself wrong.
    return problem.startswith("execution error at") or OFFLINE in problem


def _words(body: Json, annotation: str) -> set[str]:
    text = str(dig(body, (*_ANNOTATIONS, annotation)) or "")
    return {word.strip().lower() for word in text.split(",")} - {""}


def _kept_if_asked(body: Json) -> Json:
    if _words(body, "helm.sh/resource-policy") == {"keep"} and keep_annotation(body) is None:
        return merged(body, _ANNOTATIONS, {well_known.KEEP: "true"})
    return body


def _label_sets(value: Any) -> Iterable[Json]:
    """Yield the labels that have a `heritage`, which older charts set and ours replaces."""
    if isinstance(value, dict):
        if isinstance(dig(value, ("metadata", "labels", well_known.HERITAGE)), str):
            yield value["metadata"]["labels"]
        for key in ("spec", "template", "jobTemplate"):
            yield from _label_sets(value.get(key))


def _with_our_heritage(value: Any, labelled: list[Json], key: str = "") -> Any:
    if isinstance(value, list):
        return [_with_our_heritage(each, labelled) for each in value]
    if not isinstance(value, dict):
        return value
    if key in _SELECTORS and well_known.HERITAGE in value:
        is_for_us = any(value.items() <= labels.items() for labels in labelled)
        return value | {well_known.HERITAGE: well_known.HERITAGE_VALUE} if is_for_us else value
    if (value.get("key"), value.get("operator")) == (well_known.HERITAGE, "In"):
        listed = value.get("values")
        if isinstance(listed, list) and any(
            each[well_known.HERITAGE] in listed for each in labelled
        ):
            return value | {"values": [*listed, well_known.HERITAGE_VALUE]}
    return {name: _with_our_heritage(each, labelled, name) for name, each in value.items()}
