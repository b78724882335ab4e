"""Checks schedules, and combines a package's with an Instance's own."""

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from kudo_py.api.automation import Schedule
from kudo_py.api.base import Json
from kudo_py.api.names import DNS_LABEL
from kudo_py.engine.base.limits import MAX_SCHEDULES, clipped
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.spec.declarations import cron
from kudo_py.engine.spec.inputs import why_rejected
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.validation import Fault
from kudo_py.errors import suggest

# Not Jinja at large: with no render, a bad value is refused at admission, like any other.
_PARAMETER = re.compile(r"""\s*\{\{\s*params(?:\.(\w+)|\[(["'])(.+?)\2\])\s*\}\}\s*""")
_KEYS = {"cron": "cron", "time_zone": "timeZone"}


class CheckedSchedule(NamedTuple):
    """A schedule as it applies to one Instance."""

    schedule: Schedule
    problem: str = ""
    """Why it cannot fire."""
    from_package: bool = False


def of_package(parsed_version: ParsedVersion, values: Json) -> list[CheckedSchedule]:
    """Return the package's schedules, with these values for the parameters that they read."""
    declared = parsed_version.spec.schedules[: MAX_SCHEDULES + 1]
    filled = [_with_values(each, values) for each in declared]
    return [
        _checked(schedule, filled[:index], parsed_version, from_package=True)
        for index, schedule in enumerate(filled)
    ]


def combined(
    own: Sequence[Schedule],
    package: Sequence[CheckedSchedule],
    running: ParsedVersion | None,
    desired: ParsedVersion | None,
) -> list[CheckedSchedule]:
    """Return an Instance's own schedules, and then those of its package that it leaves alone.

    `package` comes from the version `running`. The spec names the version `desired`, if it is
    valid. What would need a version that is None goes unchecked.
    """
    own, result = own[: MAX_SCHEDULES + 1], []
    by_name = {each.schedule.name: each for each in reversed(package)}
    coming = [each.name for each in desired.spec.schedules] if desired else []
    for index, schedule in enumerate(own):
        before = own[:index]
        if schedule.plan:
            result.append(_checked(schedule, before, desired))
        elif base := by_name.get(schedule.name):
            changed = _checked(_overlaid(base.schedule, schedule), before, running, True)
            result.append(changed if running else changed._replace(problem=base.problem))
        elif desired and schedule.name not in coming:
            hint = suggest(schedule.name, coming) if coming else "Name the plan to run."
            problem = f"has no `plan`, and {desired} has no schedule of that name. {hint}"
            result.append(CheckedSchedule(schedule, _about(schedule, problem)))
    names = {each.name for each in own}
    return result + [each for each in package if each.schedule.name not in names]


def problems(own: Sequence[Schedule], parsed_version: ParsedVersion | None) -> list[str]:
    """Return the problems that an Instance's own schedules would have with this version."""
    package = of_package(parsed_version, parsed_version.defaults) if parsed_version else []
    names = {each.name for each in own}
    checked = combined(own, package, parsed_version, parsed_version)
    return [each.problem for each in checked if each.problem and each.schedule.name in names]


def faults(parsed_version: ParsedVersion) -> Iterator[Fault]:
    """Yield the faults in a package's schedules."""
    declared = parsed_version.spec.schedules[: MAX_SCHEDULES + 1]
    for index, schedule in enumerate(declared):
        filled = _with_values(schedule, parsed_version.defaults)
        found = (
            *_reference_problems(schedule, parsed_version),
            *_problems(filled, declared[:index], parsed_version, needs_cron=not schedule.cron),
        )
        for key, problem in found[:1]:
            yield Fault(("schedules", index, key), _about(schedule, problem))


def parameters_read(parsed_version: ParsedVersion) -> set[str]:
    schedules = parsed_version.spec.schedules
    return {name for each in schedules for name in _references(each).values()}


def value_problems(
    parsed_version: ParsedVersion, values: Json, secret: Container[str]
) -> Iterator[str]:
    """Yield what is wrong with the values of the parameters that the package's schedules read."""
    for schedule in parsed_version.spec.schedules:
        for field, name in _references(schedule).items():
            subject = f'Parameter "{name}"'
            check = cron.line_problem if field == "cron" else cron.zone_problem
            if name in secret:
                why = f"sets the schedule {shown(schedule.name)}, which is shown in status"
                yield f"{subject} {why}, so it cannot be secret. Give it in `spec.parameters`."
            elif (value := values.get(name)) and (problem := check(str(value))):
                yield f"{subject} {problem}"


def _references(schedule: Schedule) -> dict[str, str]:
    """Return the parameter that each field reads, for those that read one."""
    matches = {field: _PARAMETER.fullmatch(getattr(schedule, field)) for field in _KEYS}
    return {field: match[1] or match[3] for field, match in matches.items() if match}


def _with_values(schedule: Schedule, values: Json) -> Schedule:
    references = _references(schedule).items()
    return schedule.replace(**{field: str(values.get(name) or "") for field, name in references})


def _overlaid(base: Schedule, changes: Schedule) -> Schedule:
    given = {field: value for field, value in changes if value not in (None, "")}
    return base.replace(**given | {"inputs": base.inputs | changes.inputs})


def _checked(
    schedule: Schedule,
    before: Sequence[Schedule],
    parsed_version: ParsedVersion | None,
    from_package: bool = False,
) -> CheckedSchedule:
    found = _problems(schedule, before, parsed_version, needs_cron=not from_package)
    problem = next((_about(schedule, problem) for _, problem in found), "")
    return CheckedSchedule(schedule, problem, from_package)


def _about(schedule: Schedule, problem: str) -> str:
    return clipped(f"Schedule {shown(schedule.name)} {problem}")


def _problems(
    schedule: Schedule,
    before: Sequence[Schedule],
    parsed_version: ParsedVersion | None,
    *,
    needs_cron: bool,
) -> Iterator[tuple[str, str]]:
    """Yield each problem with the key that has it. Only a parameter may leave `cron` empty."""
    if len(before) >= MAX_SCHEDULES:
        limit = f"the limit of {MAX_SCHEDULES} schedules"
        yield "name", f"and any after it are past {limit}. Remove some."
    if not DNS_LABEL.fullmatch(schedule.name):
        yield "name", 'needs another name. Use at most 63 lower-case letters, digits and "-".'
    if any(other.name == schedule.name for other in before):
        yield "name", "appears twice. Rename one."
    if not schedule.plan:
        yield "name", "has no `plan`. Name the plan to run."
    if needs_cron and not schedule.cron:
        yield "name", 'has no `cron`. Give it five fields, as in "0 3 * * *".'
    if schedule.cron and (problem := cron.line_problem(schedule.cron)):
        yield "cron", problem
    if problem := cron.zone_problem(schedule.time_zone):
        yield "timeZone", problem
    if schedule.keep is not None and schedule.keep < 1:
        yield "keep", "has `keep` below 1. Keep at least one run."
    if parsed_version and (why := why_rejected(parsed_version, schedule.plan, schedule.inputs)):
        yield "plan", f"cannot run. {why}"


def _reference_problems(
    schedule: Schedule, parsed_version: ParsedVersion
) -> Iterator[tuple[str, str]]:
    references, declared = _references(schedule), parsed_version.parameters
    for field, key in _KEYS.items():
        name = references.get(field)
        if name is None:
            if "{" in getattr(schedule, field):
                form = 'It can only name one parameter, as in "{{ params.backupSchedule }}".'
                yield key, f"has an expression in `{key}`. {form}"
        elif name not in declared:
            yield key, f'reads the unknown parameter "{name}". {suggest(name, declared)}'
        elif declared[name].is_secret or declared[name].value_type not in ("", "string"):
            yield key, f'reads the parameter "{name}". Make that a string that is not secret.'
    if "{{" in str(schedule.inputs):
        yield "inputs", "has Jinja in its `inputs`. Read `params` in the plan's templates instead."
