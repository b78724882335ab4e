"""What operator.yaml and params.yaml may hold."""

from typing import Any, Literal

from pydantic import Field

from kudo_py.api.base import Model
from kudo_py.api.custom_resource import CustomResource
from kudo_py.api.operator import Maintainer
from kudo_py.api.operator_version import (
    Bound,
    DriftMode,
    HealthRule,
    Output,
    Patch,
    Phase,
    Recovery,
    Task,
    TemplateEngine,
)


class ParameterEntry(Model):
    name: str
    display_name: str = ""
    description: str = ""
    type: str = ""
    default: Any = None
    required: bool = True
    immutable: bool = False
    enum: tuple[Any, ...] = ()
    minimum: Bound | None = None
    maximum: Bound | None = None
    pattern: str = ""
    json_schema: Any = Field(None, alias="schema")
    trigger: str = ""
    secret: bool = False
    generate: bool = False
    # For tools that draw a form. These do not reach the cluster.
    group: str = ""
    hint: str = ""
    advanced: bool = False


class PlanEntry(Model):
    description: str = ""
    inputs: tuple[ParameterEntry, ...] = ()
    timeout: str = ""
    on_failure: str = ""
    strategy: str = ""
    phases: tuple[Phase, ...] | None = None


class OperatorFile(Model):
    api_version: Literal["kudo.dev/v1beta1"] | None = None
    name: str
    operator_version: str
    app_version: str = ""
    template_engine: TemplateEngine | None = None
    description: str = ""
    kudo_version: str = ""
    kubernetes_version: str = ""
    url: str = ""
    namespace_manifest: str = ""
    maintainers: tuple[Maintainer, ...] = ()
    tasks: tuple[Task, ...] = ()
    plans: dict[str, PlanEntry] = {}
    patches: tuple[Patch, ...] = ()
    outputs: tuple[Output, ...] = ()
    health: tuple[HealthRule, ...] = ()
    drift: DriftMode | None = None
    prune: bool | None = None
    recovery: Recovery | None = None
    custom_resource: CustomResource | None = None


class Group(Model):
    name: str
    display_name: str = ""
    description: str = ""
    prio: int = 0


class ParamsFile(Model):
    api_version: Literal["kudo.dev/v1beta1"] | None = None
    parameters: tuple[ParameterEntry, ...] = ()
    groups: tuple[Group, ...] = ()
