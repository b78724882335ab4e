"""The checks that only a KUDO package needs."""

import re
from collections.abc import Iterable, Iterator, Mapping

from kudo_py.api.parameters import Parameter
from kudo_py.engine.parameters.values import BadValueError, typed_value
from kudo_py.packages.files.document import ParsedFile
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.loading.schema import ParamsFile
from kudo_py.packages.verify.references import MAKES_A_NAMESPACE, is_namespace
from kudo_py.render import Manifest, RenderError

_NAMESPACE_KIND = re.compile(r"""kind["']?: *["']?Namespace\b""")


def unknown_type_warnings(params: ParsedFile[ParamsFile]) -> Iterator[Finding]:
    """Yield a warning for each parameter whose `type` is unknown, and so means a string."""
    for index, entry in enumerate(params.content.parameters):
        try:
            typed_value(Parameter(value_type=entry.type), None)
        except BadValueError as error:
            message = f'Parameter "{entry.name}" is taken for a string, since it {error}'
            yield params.source.finding(("parameters", index, "type"), message)


def reject_namespaces(manifests: Iterable[Manifest], templates: Mapping[str, str]) -> None:
    """Raise a RenderError at the first rendered object that is a Namespace."""
    for manifest in manifests:
        if is_namespace(manifest.body):
            text = templates[manifest.template]
            found = _NAMESPACE_KIND.search(text)
            line = text.count("\n", 0, found.start()) + 1 if found else None
            raise RenderError(manifest.template, line, MAKES_A_NAMESPACE)
