"""Previews how a spec changes an Instance's probes. Shown unrendered, they hold no secret."""

from collections.abc import Iterator
from difflib import unified_diff

from kudo_py import kyaml
from kudo_py.api.automation import Probe
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.tasks.effects import Action, Effect


def effects(installed: DesiredState | None, target: DesiredState) -> Iterator[Effect]:
    running = installed.parsed_version.spec.probes if installed else ()
    before = {each.name: each for each in running}
    for probe in target.parsed_version.spec.probes:
        if (old := before.pop(probe.name, None)) != probe:
            diff = list(unified_diff(_lines(old), _lines(probe), lineterm="", n=100))[3:]
            action = Action.CHANGE if old else Action.CREATE
            yield Effect(action, f'Probe "{probe.name}"', tuple(diff))
    for name in before:
        yield Effect(Action.DELETE, f'Probe "{name}"')


def _lines(probe: Probe | None) -> list[str]:
    return kyaml.dump(probe.to_json()).splitlines() if probe else []
