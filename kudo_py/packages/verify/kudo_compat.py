"""The checks that only a KUDO package needs."""

from collections.abc import Iterator

from kudo_py.api.operator_version import Parameter
from kudo_py.engine.parameters.values import BadValueError, typed_value
from kudo_py.packages.files.document import ParsedFile
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.loading.schema import ParamsFile


def unknown_type_warnings(params: ParsedFile[ParamsFile]) -> Iterator[Finding]:
    """Yield a warning for each parameter whose `type` is unknown, and so means a string."""
    for index, entry in enumerate(params.content.parameters):
        try:
            typed_value(Parameter(value_type=entry.type), None)
        except BadValueError as error:
            message = f'Parameter "{entry.name}" is taken for a string, since it {error}'
            yield params.source.finding(("parameters", index, "type"), message)
