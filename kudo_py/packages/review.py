"""Mistakes in a package whose files have the right shape, each traced to its line."""

from collections.abc import Iterator

from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.checks import all_faults
from kudo_py.engine.values import shown
from kudo_py.packages.document import Document
from kudo_py.packages.findings import Finding
from kudo_py.packages.schema import OperatorFile, ParamsFile
from kudo_py.packages.versions import NAME_RULE, is_valid_name, parse_version
from kudo_py.tasks import check_task


def mistakes(
    operator: Document[OperatorFile], params: Document[ParamsFile], blueprint: Blueprint
) -> Iterator[Finding]:
    yield from _identity_mistakes(operator)
    for fault in all_faults(blueprint, check_task):
        if fault.path[0] == "parameters":
            yield params.source.finding(fault.path, fault.message)
        elif fault.path[0] != "operator":  # Its name is held to a stricter rule here.
            yield operator.source.finding(fault.path, fault.message)
    if blueprint.conventions.engine == "jinja":
        yield from operator.unknown_keys + params.unknown_keys


def doubts(
    operator: Document[OperatorFile], params: Document[ParamsFile], blueprint: Blueprint
) -> Iterator[Finding]:
    """What is allowed, and is probably not meant."""
    if (
        blueprint.conventions.engine == "go"
    ):  # KUDO ignores unknown keys, so its packages have them.
        yield from operator.unknown_keys + params.unknown_keys
        return
    for index, entry in enumerate(params.content.parameters):
        if isinstance(entry.default, bool) and entry.type in ("", "string"):
            yield params.source.finding(
                ("parameters", index, "default"),
                f'Parameter "{entry.name}" is a string, so its default is the text '
                f'"{shown(entry.default)}". Add `type: boolean`, or quote the default.',
            )


def _identity_mistakes(operator: Document[OperatorFile]) -> Iterator[Finding]:
    file, source = operator.content, operator.source
    if not is_valid_name(file.name):
        problem = f"{shown(file.name)} cannot be a name in Kubernetes. {NAME_RULE}"
        yield source.finding(("name",), problem)
    versions = {
        "operatorVersion": file.operator_version,
        "kubernetesVersion": file.kubernetes_version or "0",
    }
    for key, text in versions.items():
        if parse_version(text) is None:
            problem = f"`{key}` must be a semantic version, such as 1.30.0, not {shown(text)}."
            yield source.finding((key,), problem)
