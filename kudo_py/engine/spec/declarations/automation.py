"""Reads the checks and triggers that a package declares, and finds the mistakes in them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from kudo_py import durations
from kudo_py.api.automation import Check, Trigger
from kudo_py.api.base import Json
from kudo_py.api.names import DNS_LABEL
from kudo_py.api.operator_version import OperatorVersionSpec
from kudo_py.api.well_known import RECOVERY_TRIGGER
from kudo_py.engine.base.limits import MAX_CHECKS, MAX_TRIGGER_RUNS, MAX_TRIGGERS
from kudo_py.engine.parameters.values import BadValueError, shown
from kudo_py.engine.spec.inputs import why_too_large
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.task_declaration import Path, may_hold_jinja
from kudo_py.engine.spec.validation import Fault, repeats, why_not_runnable
from kudo_py.errors import suggest

_MIN_COOLDOWN = timedelta(seconds=1)
_ZERO = re.compile(r"|0+(ms|s|m|h)")
_CHECK_NAME = re.compile(r"[A-Za-z][\w-]{0,62}", re.ASCII)


@dataclass(frozen=True)
class ParsedTrigger:
    """A trigger, or `recovery`, with its durations parsed."""

    name: str
    plan: str
    wait: timedelta
    cooldown: timedelta
    limit: int
    when: object = None
    inputs: Json = field(default_factory=dict)
    path: Path = ()
    """Where it is in the spec. `recovery` has no expressions, and so no path."""


def triggers_of(spec: OperatorVersionSpec) -> list[ParsedTrigger]:
    """Return the triggers in the order in which they fire, `recovery` last."""
    triggers = [
        ParsedTrigger(
            each.name,
            each.plan,
            wait_of(each.for_duration),
            wait_of(each.cooldown),
            each.limit,
            each.when,
            each.inputs,
            ("triggers", index),
        )
        for index, each in enumerate(spec.triggers)
    ]
    if (recovery := spec.recovery) and (after := durations.parse_duration(recovery.after)):
        triggers += [ParsedTrigger(RECOVERY_TRIGGER, recovery.plan, after, after, recovery.limit)]
    return triggers


def wait_of(duration: str) -> timedelta:
    return durations.parse_duration(duration) or timedelta(0)


def faults(parsed_version: ParsedVersion) -> Iterator[Fault]:
    """Yield the faults in `checks` and `triggers`."""
    spec = parsed_version.spec
    yield from _list_faults("checks", [each.name for each in spec.checks], MAX_CHECKS)
    yield from _list_faults("triggers", [each.name for each in spec.triggers], MAX_TRIGGERS)
    for index, check in enumerate(spec.checks[:MAX_CHECKS]):
        for inside, problem in _check_problems(check):
            yield Fault(("checks", index, *inside), f"Check {shown(check.name)} {problem}")
    for index, trigger in enumerate(spec.triggers[:MAX_TRIGGERS]):
        for inside, problem in _trigger_problems(trigger, parsed_version):
            yield Fault(("triggers", index, *inside), f"Trigger {shown(trigger.name)} {problem}")


def _list_faults(key: str, names: Sequence[str], limit: int) -> Iterator[Fault]:
    if len(names) > limit:
        yield Fault((key,), f"There are {len(names)} {key}, and the limit is {limit}. Join some.")
    for name, index in repeats(names[:limit]).items():
        yield Fault((key, index), f"Two {key} have the name {shown(name)}. Rename one.")


def _check_problems(check: Check) -> Iterator[tuple[Path, str]]:
    if not _CHECK_NAME.fullmatch(check.name):
        rule = 'Start with a letter, and use at most 63 letters, digits, "_" and "-".'
        yield ("name",), f"needs another name. {rule}"
    yield from _condition_problems("ok", check.ok, check.for_duration)


def _trigger_problems(trigger: Trigger, version: ParsedVersion) -> Iterator[tuple[Path, str]]:
    if not DNS_LABEL.fullmatch(trigger.name):
        yield ("name",), 'needs another name. Use at most 63 lower-case letters, digits and "-".'
    if trigger.name == RECOVERY_TRIGGER:
        yield ("name",), "has the name that is reserved for the package's `recovery`. Rename it."
    yield from _condition_problems("when", trigger.when, trigger.for_duration)
    written = shown(trigger.cooldown)
    if not (_ZERO.fullmatch(trigger.cooldown) or durations.parse_duration(trigger.cooldown)):
        problem = durations.not_a_duration(trigger.cooldown)
        yield ("cooldown",), f"has the cooldown {written}, which {problem}"
    elif wait_of(trigger.cooldown) < _MIN_COOLDOWN:
        yield ("cooldown",), f'has the cooldown {written}. Write a duration of at least "1s".'
    if not 1 <= trigger.limit <= MAX_TRIGGER_RUNS:
        yield ("limit",), f"needs a `limit` from 1 to {MAX_TRIGGER_RUNS}."
    if why := why_not_runnable(version, trigger.plan):
        yield ("plan",), f"cannot run its plan. {why}"
    elif why := why_too_large(trigger.inputs):
        yield ("inputs",), f"cannot run its plan. {why}"
    else:
        yield from _input_problems(trigger, version)


def _condition_problems(key: str, written: object, duration: str) -> Iterator[tuple[Path, str]]:
    if not (isinstance(written, bool) or (isinstance(written, str) and written.strip())):
        yield (key,), f'needs an expression as `{key}`, in quotes, such as "not unhealthy".'
    if not (_ZERO.fullmatch(duration) or durations.parse_duration(duration)):
        yield (
            ("for",),
            f"has {shown(duration)} as `for`, which {durations.not_a_duration(duration)}",
        )


def _input_problems(trigger: Trigger, version: ParsedVersion) -> Iterator[tuple[Path, str]]:
    declared = {each.name: each for each in version.plans[trigger.plan].inputs}
    for name, value in trigger.inputs.items():
        at, gives = ("inputs", name), f"gives the input {shown(name)}"
        if name not in declared:
            yield at, f'{gives}, which plan "{trigger.plan}" lacks. {suggest(name, declared)}'
        elif declared[name].secret:
            advice = "Have the plan read the value from a parameter or a Secret."
            yield at, f"{gives}, which is secret, and anyone may read it in the PlanRun. {advice}"
        elif not may_hold_jinja(value):
            try:
                version.value(declared[name], value)
            except BadValueError as error:
                yield at, f"{gives}, which {error}"
    for name, each in declared.items():
        if each.required and each.default is None and trigger.inputs.get(name) is None:
            yield ("plan",), f'must give the input "{name}", which plan "{trigger.plan}" requires.'
