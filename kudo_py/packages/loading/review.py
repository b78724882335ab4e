"""Mistakes in a package whose files have the right shape, each traced to its line."""

from collections.abc import Iterable, Iterator
from typing import Any

from kudo_py import kyaml
from kudo_py.api.names import NAME_RULE, is_valid_name
from kudo_py.api.operator_version import Parameter, Plan
from kudo_py.engine.parameters.values import shown
from kudo_py.engine.runs.progress import steps_of
from kudo_py.engine.spec import unread_settings
from kudo_py.engine.spec.inline import step_path
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.validation import Fault, all_faults, deploy_faults, tolerated_faults
from kudo_py.packages.files.document import Document, Location
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.files.versions import parse_version
from kudo_py.packages.loading.declared import Declaration, declarations_in
from kudo_py.packages.loading.idle_plans import idle_parts
from kudo_py.packages.loading.parameters import ambiguity, surprises
from kudo_py.packages.loading.schema import OperatorFile, ParamsFile
from kudo_py.tasks.registry import check_task


def mistakes(
    operator: Document[OperatorFile], params: Document[ParamsFile], parsed_version: ParsedVersion
) -> Iterator[Finding]:
    yield from (*operator.wrong_values.values(), *params.wrong_values.values())
    for key, problem in _identity_problems(operator.content):
        if (key,) not in operator.wrong_values:
            yield operator.source.finding((key,), problem)
    tolerated = _tolerated(parsed_version)
    for fault in all_faults(parsed_version, check_task):
        # The operator's name is held to a stricter rule here.
        if fault not in tolerated and fault.path[0] != "operator":
            yield _located(fault, operator, params)
    for path, message in unread_settings.problems(parsed_version):
        yield _located(Fault(path, message), operator, params)
    if parsed_version.conventions.engine == "jinja":
        yield from operator.unknown_keys + params.unknown_keys
        for each, at, written in _written_values(declarations_in(operator, params, parsed_version)):
            if problem := ambiguity(each.parameter, written):
                yield each.finding(at, problem)


def flaws(
    operator: Document[OperatorFile], params: Document[ParamsFile], parsed_version: ParsedVersion
) -> Iterator[Finding]:
    return (_located(fault, operator, params) for fault in _tolerated(parsed_version))


def _tolerated(parsed_version: ParsedVersion) -> list[Fault]:
    """A version with no deploy plan cannot be installed, but an Instance can be upgraded to it."""
    is_upgradable = parsed_version.upgrade_plan in parsed_version.plans
    return [
        *tolerated_faults(parsed_version),
        *(deploy_faults(parsed_version) if is_upgradable else ()),
    ]


def _located(
    fault: Fault, operator: Document[OperatorFile], params: Document[ParamsFile]
) -> Finding:
    source = params.source if fault.path[0] == "parameters" else operator.source
    return source.finding(fault.path, fault.message)


def doubts(
    operator: Document[OperatorFile], params: Document[ParamsFile], parsed_version: ParsedVersion
) -> Iterator[Finding]:
    """What is allowed, and is probably not meant."""
    for at, message in idle_parts(parsed_version):
        yield operator.source.finding(at, message)
    yield from _surprising_items(operator)
    if parsed_version.conventions.engine == "go":
        # KUDO ignores unknown keys, so its packages have them.
        yield from operator.unknown_keys + params.unknown_keys
        return
    declarations = list(declarations_in(operator, params, parsed_version))
    for each, at, written in _written_values(declarations):
        for inside, surprise in surprises(each.parameter, written):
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
    """Each default and each member of an enum, as its file spells it."""
    for each in declarations:
        yield each, ("default",), each.entry.default
        for position, member in enumerate(each.entry.enum):
            yield each, ("enum", position), member


def _surprising_items(operator: Document[OperatorFile]) -> Iterator[Finding]:
    for name, plan in operator.content.plans.items():
        for position, _, step in steps_of(Plan(phases=plan.phases)):
            items = step.for_each if isinstance(step.for_each, list) else []
            for inside, surprise in surprises(Parameter(value_type="array"), items):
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
            yield key, not_a_version(key, text)


def not_a_version(key: str, text: str) -> str:
    return f"`{key}` must be a semantic version, such as 1.30.0, not {shown(text)}."
