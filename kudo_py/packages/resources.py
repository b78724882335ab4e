"""The Operator and the OperatorVersion that a package's files stand for."""

from kudo_py.api.base import Metadata, Reference
from kudo_py.api.operator import Operator, OperatorSpec
from kudo_py.api.operator_version import (
    OperatorVersion,
    OperatorVersionSpec,
    Parameter,
    TemplateEngine,
    operator_version_name,
)
from kudo_py.packages.parameters import stored_value
from kudo_py.packages.schema import OperatorFile, ParameterEntry, ParamsFile

_KUDOS_EMPTY_COLLECTION = "null\n"


def operator_of(file: OperatorFile) -> Operator:
    spec = OperatorSpec(
        description=file.description,
        kudo_version=file.kudo_version,
        kubernetes_version=file.kubernetes_version,
        url=file.url,
        namespace_manifest=file.namespace_manifest,
        maintainers=file.maintainers,
    )
    return Operator(metadata=Metadata(name=file.name), spec=spec)


def operator_version_of(
    file: OperatorFile, params: ParamsFile, templates: dict[str, str], engine: TemplateEngine
) -> OperatorVersion:
    spec = OperatorVersionSpec(
        operator=Reference(name=file.name, kind=Operator.KIND),
        version=file.operator_version,
        app_version=file.app_version,
        # A KUDO package stays as KUDO would store it.
        template_engine="jinja" if engine == "jinja" else file.template_engine,
        templates=templates,
        parameters=tuple(_parameter(entry, engine) for entry in params.parameters),
        tasks=file.tasks,
        plans=file.plans,
    )
    name = operator_version_name(file.name, file.app_version, file.operator_version)
    return OperatorVersion(metadata=Metadata(name=name), spec=spec)


def _parameter(entry: ParameterEntry, engine: TemplateEngine) -> Parameter:
    parameter = Parameter(
        name=entry.name,
        display_name=entry.display_name,
        description=entry.description,
        value_type=entry.type,
        required=entry.required,
        immutable=entry.immutable,
        trigger=entry.trigger,
    )
    default = stored_value(parameter, entry.default, engine)
    if default is None and engine == "go" and entry.type in ("array", "map"):
        default = _KUDOS_EMPTY_COLLECTION
    enum = tuple(stored_value(parameter, member, engine) for member in entry.enum)
    return parameter.but(default=default, enum=enum)
