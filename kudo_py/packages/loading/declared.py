"""A package's parameters and its plans' inputs, which are declared alike in two files."""

from collections.abc import Iterator
from dataclasses import dataclass

from kudo_py.api.operator_version import Parameter
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.packages.files.document import Document, Location, Source
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.loading.schema import OperatorFile, ParameterEntry, ParamsFile


@dataclass(frozen=True)
class Declaration:
    source: Source
    at: Location
    subject: str
    entry: ParameterEntry
    """As written."""
    parameter: Parameter
    """As stored."""

    def finding(self, inside: Location, problem: str) -> Finding:
        return self.source.finding((*self.at, *inside), f"{self.subject} {problem}")


def declarations_in(
    operator: Document[OperatorFile], params: Document[ParamsFile], parsed_version: ParsedVersion
) -> Iterator[Declaration]:
    for index, entry in enumerate(params.content.parameters):
        subject, stored = f'Parameter "{entry.name}"', parsed_version.spec.parameters[index]
        yield Declaration(params.source, ("parameters", index), subject, entry, stored)
    for name, plan in operator.content.plans.items():
        for index, entry in enumerate(plan.inputs):
            at, subject = ("plans", name, "inputs", index), f'Input "{entry.name}" of plan "{name}"'
            yield Declaration(
                operator.source, at, subject, entry, parsed_version.plans[name].inputs[index]
            )
