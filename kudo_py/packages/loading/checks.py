"""Finds the errors and warnings in a package whose files have parsed, each with its line."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from kudo_py import kyaml
from kudo_py.api.names import NAME_RULE, is_valid_name
from kudo_py.api.parameters import Parameter
from kudo_py.api.plans import Plan
from kudo_py.engine.base.plan_steps import steps_of
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.spec.declarations import unread_settings
from kudo_py.engine.spec.inline import step_path
from kudo_py.engine.spec.parsed_version import CLEANUP, DEPLOY, UPDATE, UPGRADE, ParsedVersion
from kudo_py.engine.spec.validation import Fault, all_faults, deploy_faults, tolerated_faults
from kudo_py.packages.files.document import Location, ParsedFile, SourceFile
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.loading.parameters import octal_ambiguity, yaml_warnings
from kudo_py.packages.loading.schema import OperatorFile, ParameterEntry, ParamsFile
from kudo_py.packages.versions import parse_version
from kudo_py.tasks.registry import check_task

_LIFECYCLE = (DEPLOY, UPDATE, UPGRADE, CLEANUP)


@dataclass(frozen=True)
class Declaration:
    """The declaration of a parameter or of a plan's input, and where it is written."""

    source: SourceFile
    at: Location
    subject: str
    entry: ParameterEntry
    """The declaration as the file has it."""
    parameter: Parameter
    """The declaration as the OperatorVersion stores it."""

    def finding(self, inside: Location, problem: str) -> Finding:
        return self.source.finding((*self.at, *inside), f"{self.subject} {problem}")


def list_declarations(
    operator: ParsedFile[OperatorFile],
    params: ParsedFile[ParamsFile],
    parsed_version: ParsedVersion,
) -> Iterator[Declaration]:
    """Yield the package's parameters, and then the inputs of its plans."""
    for index, entry in enumerate(params.content.parameters):
        subject, stored = f'Parameter "{entry.name}"', parsed_version.spec.parameters[index]
        yield Declaration(params.source, ("parameters", index), subject, entry, stored)
    for name, plan in operator.content.plans.items():
        for index, entry in enumerate(plan.inputs):
            at, subject = ("plans", name, "inputs", index), f'Input "{entry.name}" of plan "{name}"'
            yield Declaration(
                operator.source, at, subject, entry, parsed_version.plans[name].inputs[index]
            )


def find_errors(
    operator: ParsedFile[OperatorFile],
    params: ParsedFile[ParamsFile],
    parsed_version: ParsedVersion,
) -> Iterator[Finding]:
    """Yield the problems that prevent an install."""
    yield from (*operator.wrong_values.values(), *params.wrong_values.values())
    for key, problem in _identity_problems(operator.content):
        if (key,) not in operator.wrong_values:
            yield operator.source.finding((key,), problem)
    tolerated = _tolerated(parsed_version)
    for fault in all_faults(parsed_version, check_task):
        # The operator's name is held to a stricter rule here.
        if fault not in tolerated and fault.path[0] != "operator":
            yield _to_finding(fault, operator, params)
    for path, message in unread_settings.problems(parsed_version):
        yield _to_finding(Fault(path, message), operator, params)
    if not parsed_version.conventions.ignores_unknown_keys:
        yield from operator.unknown_keys + params.unknown_keys
    if not parsed_version.conventions.values_are_text:
        for each, at, written in _written_values(
            list_declarations(operator, params, parsed_version)
        ):
            if problem := octal_ambiguity(each.parameter, written):
                yield each.finding(at, problem)


def find_tolerated_errors(
    operator: ParsedFile[OperatorFile],
    params: ParsedFile[ParamsFile],
    parsed_version: ParsedVersion,
) -> Iterator[Finding]:
    """Return the problems that fail `verify` but not `install`."""
    return (_to_finding(fault, operator, params) for fault in _tolerated(parsed_version))


def _tolerated(parsed_version: ParsedVersion) -> list[Fault]:
    """Return the problems that an install tolerates.

    A version with no deploy plan cannot be installed, but an Instance can be upgraded to it.
    """
    is_upgradable = parsed_version.upgrade_plan in parsed_version.plans
    return [
        *tolerated_faults(parsed_version),
        *(deploy_faults(parsed_version) if is_upgradable else ()),
    ]


def _to_finding(
    fault: Fault, operator: ParsedFile[OperatorFile], params: ParsedFile[ParamsFile]
) -> Finding:
    source = params.source if fault.path[0] == "parameters" else operator.source
    return source.finding(fault.path, fault.message)


def find_warnings(
    operator: ParsedFile[OperatorFile],
    params: ParsedFile[ParamsFile],
    parsed_version: ParsedVersion,
) -> Iterator[Finding]:
    """Yield what is allowed but probably not intended."""
    for at, message in _plan_warnings(parsed_version):
        yield operator.source.finding(at, message)
    yield from _for_each_warnings(operator)
    if parsed_version.conventions.ignores_unknown_keys:
        # KUDO ignores unknown keys, so its packages have them.
        yield from operator.unknown_keys + params.unknown_keys
    if parsed_version.conventions.values_are_text:
        return
    declarations = list(list_declarations(operator, params, parsed_version))
    for each, at, written in _written_values(declarations):
        for inside, surprise in yaml_warnings(each.parameter, written):
            yield each.finding((*at, *inside), surprise)
    for each in declarations:
        if isinstance(default := each.entry.default, kyaml.BooleanText) and not each.entry.type:
            yield each.finding(
                ("default",),
                f'is a string, so its default is the text "{default}". '
                "Add `type: boolean`, or quote the default.",
            )


def _written_values(
    declarations: Iterable[Declaration],
) -> Iterator[tuple[Declaration, Location, Any]]:
    """Yield each default and each member of an enum, as its file spells it."""
    for each in declarations:
        yield each, ("default",), each.entry.default
        for position, member in enumerate(each.entry.enum):
            yield each, ("enum", position), member


def _for_each_warnings(operator: ParsedFile[OperatorFile]) -> Iterator[Finding]:
    for name, plan in operator.content.plans.items():
        for position, _, step in steps_of(plan.phases or ()):
            items = step.for_each if isinstance(step.for_each, list) else []
            for inside, surprise in yaml_warnings(Parameter(value_type="array"), items):
                at = (*step_path(name, *position), "forEach", *inside)
                yield operator.source.finding(at, f'The `forEach` of step "{step.name}" {surprise}')


def _identity_problems(file: OperatorFile) -> Iterator[tuple[str, str]]:
    if not is_valid_name(file.name):
        yield "name", f"{shown(file.name)} cannot be a name in Kubernetes. {NAME_RULE}"
    versions = {
        "operatorVersion": file.operator_version,
        "kubernetesVersion": file.kubernetes_version or "0",
    }
    for key, text in versions.items():
        if parse_version(text) is None:
            yield key, invalid_version_message(key, text)


def invalid_version_message(key: str, text: str) -> str:
    return f"`{key}` must be a semantic version, such as 1.30.0, not {shown(text)}."


def _plan_warnings(parsed_version: ParsedVersion) -> Iterator[tuple[Location, str]]:
    """Yield the plans that are valid but will not do what their author expects."""
    called = {*_LIFECYCLE, *(parameter.trigger for parameter in parsed_version.spec.parameters)}
    absent = [name for name in _LIFECYCLE if name not in parsed_version.plans]
    for name, plan in parsed_version.plans.items():
        if name not in called and (meant := _near_miss(name, absent)):
            yield ("plans", name), f'Plan "{name}" never runs by itself. Did you mean "{meant}"?'
        for at, what, parts in _empty_parts(name, plan):
            yield ("plans", name, *at), f"{what} has no {parts}, so it does nothing. Add some."


def _near_miss(name: str, known: list[str]) -> str | None:
    """Return the known name of which this is a typo. A longer one, such as "upgrade-db", is not."""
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
