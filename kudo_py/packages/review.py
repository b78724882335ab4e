"""Mistakes in a package whose files have the right shape, each traced to its line."""

from collections.abc import Iterator
from typing import Any

from kudo_py import kyaml
from kudo_py.api.operator_version import Parameter
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.checks import Fault, all_faults, tolerated_faults
from kudo_py.engine.values import shown
from kudo_py.packages.document import Document, Location
from kudo_py.packages.findings import Finding
from kudo_py.packages.idle_plans import idle_parts
from kudo_py.packages.parameters import ambiguity, surprises
from kudo_py.packages.schema import OperatorFile, ParamsFile
from kudo_py.packages.versions import NAME_RULE, is_valid_name, parse_version
from kudo_py.tasks import check_task


def mistakes(
    operator: Document[OperatorFile], params: Document[ParamsFile], blueprint: Blueprint
) -> Iterator[Finding]:
    yield from (*operator.wrong_values.values(), *params.wrong_values.values())
    for key, problem in _identity_problems(operator.content):
        if (key,) not in operator.wrong_values:
            yield operator.source.finding((key,), problem)
    tolerated = tolerated_faults(blueprint)
    for fault in all_faults(blueprint, check_task):
        # The operator's name is held to a stricter rule here.
        if fault not in tolerated and fault.path[0] != "operator":
            yield _located(fault, operator, params)
    if blueprint.conventions.engine == "jinja":
        yield from operator.unknown_keys + params.unknown_keys
        for at, parameter, written in _written_values(params, blueprint):
            if problem := ambiguity(parameter, written):
                yield params.source.finding(at, f'Parameter "{parameter.name}" {problem}')


def flaws(
    operator: Document[OperatorFile], params: Document[ParamsFile], blueprint: Blueprint
) -> Iterator[Finding]:
    return (_located(fault, operator, params) for fault in tolerated_faults(blueprint))


def _located(
    fault: Fault, operator: Document[OperatorFile], params: Document[ParamsFile]
) -> Finding:
    source = params.source if fault.path[0] == "parameters" else operator.source
    return source.finding(fault.path, fault.message)


def doubts(
    operator: Document[OperatorFile], params: Document[ParamsFile], blueprint: Blueprint
) -> Iterator[Finding]:
    """What is allowed, and is probably not meant."""
    for at, message in idle_parts(blueprint):
        yield operator.source.finding(at, message)
    if blueprint.conventions.engine == "go":
        # KUDO ignores unknown keys, so its packages have them.
        yield from operator.unknown_keys + params.unknown_keys
        return
    for at, parameter, written in _written_values(params, blueprint):
        for inside, surprise in surprises(parameter, written):
            yield params.source.finding((*at, *inside), f'Parameter "{parameter.name}" {surprise}')
    for index, entry in enumerate(params.content.parameters):
        if isinstance(entry.default, kyaml.BooleanText) and not entry.type:
            yield params.source.finding(
                ("parameters", index, "default"),
                f'Parameter "{entry.name}" is a string, so its default is the text '
                f'"{entry.default}". Add `type: boolean`, or quote the default.',
            )


def _written_values(
    params: Document[ParamsFile], blueprint: Blueprint
) -> Iterator[tuple[Location, Parameter, Any]]:
    """Each default and each member of an enum, as params.yaml spells it."""
    for index, entry in enumerate(params.content.parameters):
        parameter = blueprint.spec.parameters[index]
        yield ("parameters", index, "default"), parameter, entry.default
        for position, member in enumerate(entry.enum):
            yield ("parameters", index, "enum", position), parameter, member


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
