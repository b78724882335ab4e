"""Plans that are valid, and will not do what their author expects."""

import difflib
from collections.abc import Iterator

from kudo_py.api.operator_version import Plan
from kudo_py.engine.spec.parsed_version import CLEANUP, DEPLOY, UPDATE, UPGRADE, ParsedVersion
from kudo_py.packages.files.document import Location

_LIFECYCLE = (DEPLOY, UPDATE, UPGRADE, CLEANUP)


def idle_parts(parsed_version: ParsedVersion) -> Iterator[tuple[Location, str]]:
    called = {*_LIFECYCLE, *(parameter.trigger for parameter in parsed_version.spec.parameters)}
    absent = [name for name in _LIFECYCLE if name not in parsed_version.plans]
    for name, plan in parsed_version.plans.items():
        if name not in called and (meant := _near_miss(name, absent)):
            yield ("plans", name), f'Plan "{name}" never runs by itself. Did you mean "{meant}"?'
        for at, what, parts in _empty_parts(name, plan):
            yield ("plans", name, *at), f"{what} has no {parts}, so it does nothing. Add some."


def _near_miss(name: str, known: list[str]) -> str | None:
    """A slip of the fingers. A longer name, such as "upgrade-db", is meant."""
    as_long = [each for each in known if abs(len(each) - len(name)) <= 1]
    return next(iter(difflib.get_close_matches(name.casefold(), as_long, n=1, cutoff=0.8)), None)


def _empty_parts(name: str, plan: Plan) -> Iterator[tuple[Location, str, str]]:
    if not plan.phases:
        yield (), f'Plan "{name}"', "phases"
    for phase_index, phase in enumerate(plan.phases or ()):
        at = ("phases", phase_index, "steps")
        if not phase.steps:
            yield at, f'Phase "{phase.name}" of plan "{name}"', "steps"
        for step_index, step in enumerate(phase.steps):
            if not step.tasks:
                yield (*at, step_index, "tasks"), f'Step "{step.name}" of plan "{name}"', "tasks"
