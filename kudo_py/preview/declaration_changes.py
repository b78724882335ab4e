"""Previews how a spec changes the probes, checks, triggers and the way in which plans run.

They are shown as they are written, unrendered, and so hold no secret.
"""

from collections.abc import Iterator
from difflib import unified_diff

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.api.operator_version import OperatorVersionSpec
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.tasks.effects import Action, Effect

_PLAN_SETTINGS = ("concurrency", "onFailure", "finally")


def effects_by_title(
    installed: DesiredState | None, target: DesiredState
) -> dict[str, list[Effect]]:
    spec = target.parsed_version.spec
    earlier = installed.parsed_version.spec if installed else None
    plans = [name for name in spec.plans or () if earlier and name in (earlier.plans or ())]
    before = _declarations(earlier, plans) if earlier else {}
    return {
        title: list(_effects(before.get(title, {}), after))
        for title, after in _declarations(spec, plans).items()
    }


def _declarations(spec: OperatorVersionSpec, plans: list[str]) -> dict[str, dict[str, Json]]:
    """Return what is declared, by its section's title and then by its subject."""
    recovery = {"Recovery": spec.recovery.to_json()} if spec.recovery else {}
    written = {name: (spec.plans or {})[name].to_json() for name in plans}
    return {
        "Probes:": {f'Probe "{each.name}"': each.to_json() for each in spec.probes},
        "Checks:": {f'Check "{each.name}"': each.to_json() for each in spec.checks},
        "Triggers:": {f'Trigger "{each.name}"': each.to_json() for each in spec.triggers}
        | recovery,
        "Plans:": {
            f'Plan "{name}"': {key: plan[key] for key in _PLAN_SETTINGS if key in plan}
            for name, plan in written.items()
        },
    }


def _effects(before: dict[str, Json], after: dict[str, Json]) -> Iterator[Effect]:
    for subject, new in after.items():
        if (old := before.get(subject)) != new:
            diff = list(unified_diff(_lines(old), _lines(new), lineterm="", n=100))[3:]
            yield Effect(Action.CREATE if old is None else Action.CHANGE, subject, tuple(diff))
    yield from (Effect(Action.DELETE, subject) for subject in before if subject not in after)


def _lines(declaration: Json | None) -> list[str]:
    return kyaml.dump(declaration).splitlines() if declaration else []
